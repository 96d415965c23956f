"""What a file is, by its name or, failing that, by its first bytes."""

import re
from enum import Enum, auto


class FileType(Enum):
    AUDIO = auto()
    SHARD = auto()
    OTHER_ARCHIVE = auto()
    TABLE = auto()
    SIDECAR = auto()
    OTHER_LABELS = auto()
    UNRELATED = auto()
    UNKNOWN = auto()


LABEL_TYPES = {FileType.TABLE, FileType.SIDECAR, FileType.OTHER_LABELS}

_SUFFIXES = {
    FileType.AUDIO: """wav wave bwf rf64 w64 flac mp3 mp2 mpga mpa ogg oga opus spx m4a m4b m4r aac adts alac
        aif aiff aifc caf au snd sph nist wma ac3 eac3 dts thd mka weba amr awb gsm g722 ape wv tta tak shn
        mpc ra dsf dff voc dss qcp oma aa aax pcm raw wem fsb adx hca xwma xma vag brstm bfstm bcstm at3 at9
        binka mp4 m4v mov mkv webm avi wmv asf flv f4v mpg mpeg m2ts vob 3gp 3g2 ogv mxf rm rmvb dv
        bik smk""",
    FileType.SHARD: "tar tgz parquet",
    FileType.OTHER_ARCHIVE: "zip 7z rar tbz2 txz",
    FileType.TABLE: "csv tsv psv jsonl ndjson json list",
    FileType.SIDECAR: "txt rttm srt vtt ass ssa lab textgrid",
    FileType.OTHER_LABELS: """eaf ctm stm trs trn cha mlf wrd lrc sbv sub smi ttml dfxp cue
        doc docx odt rtf xls xlsx ods arrow""",
    FileType.UNRELATED: """jpg jpeg png gif bmp webp tif tiff heic heif avif svg ico pdf epub
        md rst html htm xml yaml yml toml ini cfg log nfo scp ark
        py pyc sh ipynb npy npz pt pth pkl safetensors onnx db duckdb wal lock md5 sha256 sfv url
        lnk mid midi asd pk sfk reapeaks part partial crdownload download tmp""",
}
_TYPE_BY_SUFFIX = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_KALDI_LABELS = ("gender", "sex", "age", "lang", "language", "emo", "emotion")
KALDI_FILES: tuple[str, ...] = ("segments", "text", "utt2spk", "spk2utt")
KALDI_FILES += tuple(f"{owner}2{label}" for owner in ("spk", "utt") for label in _KALDI_LABELS)
_TYPE_BY_NAME = {"wav.scp": FileType.TABLE} | dict.fromkeys(KALDI_FILES, FileType.SIDECAR)

HEAD_BYTES = 400
# FFmpeg's own probe reads megabytes of a file that it does not know, and takes pictures for video.
_MEDIA_START = re.compile(
    rb"""(RIFF|RIFX|RF64|BW64)....(WAVE|AVI\ |XWMA) | riff\x2e\x91 | FORM....(AIF[FC]|8SVX) | fLaC | OggS\0
    | ID3[\2-\4] | ....(ftyp(?!hei|avif|mif1)|moov|mdat) | \x1a\x45\xdf\xa3 | caff\0 | \.snd\0
    | \#!AMR | NIST_1A | wvpk | MAC\ .[\x0e\x0f] | TTA1 | FLV\x01 | \x30\x26\xb2\x75 | \0\0\x01\xba
    | \.RMF | \x0b\x77
    | \xff[\xe2\xe3\xf0-\xf5\xf8-\xfd] | (....)?G[\0\x40].{186}(....)?G.{187}(....)?G""",
    re.DOTALL | re.VERBOSE,
)


def file_type(name: str) -> FileType:
    stem, dot, suffix = name.lower().rpartition(".")
    if stem.endswith(".tar") and suffix in {"gz", "bz2", "xz", "zst"}:
        return FileType.SHARD if suffix == "gz" else FileType.OTHER_ARCHIVE
    if suffix in {"gz", "bz2", "xz", "zst"} and file_type(stem) is FileType.TABLE:
        return FileType.TABLE if suffix == "gz" else FileType.OTHER_LABELS
    if named := _TYPE_BY_NAME.get(stem + dot + suffix):
        return named
    return _TYPE_BY_SUFFIX.get(suffix, FileType.UNKNOWN) if dot else FileType.UNKNOWN


def starts_like_media(head: bytes) -> bool:
    return _MEDIA_START.match(head) is not None


def stem_of(name: str) -> str:
    return name.rpartition(".")[0] or name
