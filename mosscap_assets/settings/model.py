"""Every table of mosscap.toml. Each stage defines its own beside its logic."""

from mosscap_assets.alignment.settings import AlignmentSettings
from mosscap_assets.automation.settings import AutomationSettings
from mosscap_assets.captioning.baseline import BaselineSettings
from mosscap_assets.captioning.gate import GateSettings
from mosscap_assets.captioning.quality import QualitySettings
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_assets.raw_audio.settings import InputSettings
from mosscap_assets.training_prompts.export.settings import ExportSettings
from mosscap_assets.training_prompts.settings import AugmentSettings
from mosscap_resources.asr.settings import AsrSettings
from mosscap_resources.scorers.laion.scorer import LaionSettings
from mosscap_resources.scorers.probe.scorer import ProbeSettings
from mosscap_resources.scorers.registry import ScoringSettings
from mosscap_resources.section import ComputeSettings, Section
from mosscap_resources.voices.settings import SpeakerSettings
from mosscap_resources.workers.settings import WorkerSettings


class Settings(Section):
    inputs: InputSettings = InputSettings()
    asr: AsrSettings = AsrSettings()
    alignment: AlignmentSettings = AlignmentSettings()
    speakers: SpeakerSettings = SpeakerSettings()
    scoring: ScoringSettings = ScoringSettings()
    probe: ProbeSettings = ProbeSettings()
    laion: LaionSettings = LaionSettings()
    baseline: BaselineSettings = BaselineSettings()
    gate: GateSettings = GateSettings()
    quality: QualitySettings = QualitySettings()
    captions: CaptionSettings = CaptionSettings()
    augment: AugmentSettings = AugmentSettings()
    export: ExportSettings = ExportSettings()
    compute: ComputeSettings = ComputeSettings()
    workers: WorkerSettings = WorkerSettings()
    automation: AutomationSettings = AutomationSettings()

    @property
    def scorer_settings(self) -> Section:
        """The table of the chosen scorer."""
        return self.probe if self.scoring.scorer == "probe" else self.laion
