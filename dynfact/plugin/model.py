"""Our models under fairseq's interface."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any, ClassVar

from fairseq.models import ARCH_MODEL_REGISTRY, BaseFairseqModel, register_model, register_model_architecture
from torch import Tensor, nn

from dynfact.errors import DynfactError
from dynfact.models.context.base import ARCHITECTURES, DocumentModel
from dynfact.plugin.model_flags import add_model_flags


class FairseqDocumentModel(BaseFairseqModel):
    architecture: ClassVar[str]

    def __init__(self, network: DocumentModel, finetuning: bool = False) -> None:
        super().__init__()
        self.network, self.finetuning = network, finetuning

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        add_model_flags(parser, ARCHITECTURES[cls.architecture])

    @classmethod
    def build_model(cls, args: Namespace, task: Any) -> "FairseqDocumentModel":
        """Our tasks build their models themselves, so this is reached only from another task."""
        raise DynfactError(f"dynfact_{cls.architecture} needs --task document_translation or document_denoising")

    def forward(self, compute: Callable[[DocumentModel], Tensor]) -> Tensor:
        """A distributed wrapper has to see each pass, whichever task's it is."""
        return compute(self.network)

    def load_state_dict(self, state_dict: dict[str, Tensor], strict: bool = True, **_: Any) -> Any:
        if self.finetuning:  # the checkpoint is the one this model was built on, and lacks only the new modules
            own = self.state_dict()
            state_dict = own | {name: weight for name, weight in state_dict.items() if name in own}
        try:
            return nn.Module.load_state_dict(self, state_dict, strict)
        except RuntimeError as error:
            raise DynfactError("the checkpoint's weights do not fit the model that the flags describe") from error


def register_architectures() -> None:
    """Register each architecture that fairseq does not know yet."""
    for architecture in ARCHITECTURES:
        name = f"dynfact_{architecture}"
        if name not in ARCH_MODEL_REGISTRY:
            register_model(name)(type(name, (FairseqDocumentModel,), {"architecture": architecture}))
            register_model_architecture(name, name)(lambda args: None)
