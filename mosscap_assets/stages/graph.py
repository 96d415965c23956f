"""The stages, in running order."""

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.stages.alignments import ALIGNMENTS
from mosscap_assets.stages.baseline_stats import BASELINE_STATS
from mosscap_assets.stages.captions import CAPTIONS
from mosscap_assets.stages.evaluations import OBEDIENCE, TAKES
from mosscap_assets.stages.gated_emotions import GATED_EMOTIONS
from mosscap_assets.stages.named_speakers import NAMED_SPEAKERS
from mosscap_assets.stages.raw_audio import RAW_AUDIO
from mosscap_assets.stages.sentence_scores import SENTENCE_SCORES
from mosscap_assets.stages.training_prompts import TRAINING_PROMPTS
from mosscap_resources.store.database import shipped_sql

GRAPH = StageGraph(
    RAW_AUDIO,
    ALIGNMENTS,
    SENTENCE_SCORES,
    BASELINE_STATS,
    NAMED_SPEAKERS,
    GATED_EMOTIONS,
    CAPTIONS,
    TRAINING_PROMPTS,
    joined_views=shipped_sql("views"),
    other_tables=(OBEDIENCE, TAKES),
)
