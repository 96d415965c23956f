"""Finds the file in a shell command that only decodes one, as Kaldi and Lhotse give them. Nothing is run."""

import re
import shlex
from typing import NamedTuple

from mosscap_resources.rejections import RejectionReason
from mosscap_resources.sources.formats.table import RawRow
from mosscap_resources.system.files import printable_path


class _Decoder(NamedTuple):
    """Patterns of the arguments that leave the sound as it is, apart from its format."""

    switches: str
    options: str = ""
    """These take a value."""
    channel_option: str = ""
    first_channel: int = 1


_DECODERS = {
    "cat": _Decoder(""),
    "ffmpeg": _Decoder(
        r"-(i|y|vn|nostdin|nostats|hide_banner)",
        r"-(v|loglevel|f|ar|ac|ab|b:a|c:a|acodec|codec:a|sample_fmt|threads)",
        "-map_channel",
        first_channel=0,
    ),
    "flac": _Decoder(r"-[cdsfF]+|--(decode|stdout|force|(totally-)?silent)", "-o"),
    "lame": _Decoder(r"--(decode|quiet|silent)|-S"),
    "mpg123": _Decoder(r"-[qm]+|--(quiet|mono)", r"-[wr]|--(wav|rate)"),
    "oggdec": _Decoder(r"-Q|--quiet", r"-[ob]"),
    "opusdec": _Decoder(r"--(quiet|force-wav)", "--rate"),
    "sox": _Decoder(
        r"-[GDRLqs]|-V\d?|-[bcr]\d+k?|-twav|--(guard|no-dither|ignore-length)|dither",
        r"-[tbecr]|--(type|bits|encoding|channels|rate)|channels|rate",
        "remix",
    ),
    "sph2pipe": _Decoder("-[pua]", "-f", "-c"),
}
_STREAMS = re.compile(r"-|pipe:[01]?|/dev/std(in|out)|2>/dev/null")


def command_row(line: int, name: str, command: str) -> RawRow:
    """The row of the recording `name`, with its `audio` and perhaps its `channel`."""
    try:
        return RawRow(line, _decoded_file(command))
    except (ValueError, LookupError):
        problem = (
            f"the command for {printable_path(name)} does more than decode one file, "
            "and commands are never run; give a file's path"
        )
        return RawRow(line, {}, problem, RejectionReason.COMMAND)


def _decoded_file(command: str) -> dict[str, object]:
    """Any argument that is not known counts as a file, so an effect such as `speed 0.9` gives too many."""
    lexer = shlex.shlex(command.strip().removesuffix("|"), posix=True, punctuation_chars="|")
    lexer.whitespace_split, lexer.commenters = True, ""
    words, files, fields = list(lexer)[::-1], [], dict[str, object]()
    while words:
        decoder = _DECODERS[words.pop().rpartition("/")[2].removesuffix(".exe")]
        while words and (word := words.pop()) != "|":
            if word == decoder.channel_option:
                fields["channel"] = int(words.pop().removeprefix("0.0.")) - decoder.first_channel
            elif re.fullmatch(decoder.options, word):
                while re.fullmatch(r"-\w", words.pop()):  # As in `rate -v 16k`.
                    continue
            elif not (re.fullmatch(decoder.switches, word) or _STREAMS.fullmatch(word)):
                files.append(word)
    [file] = files
    if file.startswith("-"):
        raise ValueError(file)
    return fields | {"audio": file}
