"""The settings that a recipe can give for `call-hmm`. The defaults serve every kind of call."""

from dataclasses import dataclass

from whaleview.base.errors import require


@dataclass(frozen=True)
class CallOptions:
    """The sizes of the model. It has fewer components while there are few examples."""

    states: int = 8
    components: int = 32
    background_components: int = 128
    dimensions: int = 48
    epochs: int = 10

    def __post_init__(self) -> None:
        require(2 <= self.states <= 12, "Use from 2 to 12 states.")
        require(1 <= self.components <= 128, "Use from 1 to 128 components.")
        require(2 <= self.background_components <= 512, "Use 2 to 512 background components.")
        require(4 <= self.dimensions <= 128, "Use from 4 to 128 dimensions.")
        require(0 <= self.epochs <= 100, "epochs must be from 0 to 100.")
