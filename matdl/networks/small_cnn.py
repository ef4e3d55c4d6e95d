"""The erosion paper's three-block classifier."""

from itertools import pairwise

from torch import Tensor, nn

SLOPE, WIDTH = 0.1, 128


class SmallCNN(nn.Module):
    """For (N, channels, size, size). It starts from Glorot's weights, as in Keras."""

    def __init__(self, channels: int, classes: int, size: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for (before, after), dropped in zip(
            pairwise([channels, 32, 64, 128]), (0.25, 0.25, 0.4), strict=True
        ):
            # Pooling commutes with a rising activation, which then has a quarter of the work.
            layers += [nn.Conv2d(before, after, 3, padding=1), nn.MaxPool2d(2, ceil_mode=True)]
            layers += [nn.LeakyReLU(SLOPE), nn.Dropout(dropped)]
        layers += [nn.Flatten(), nn.Linear(128 * (-(-size // 8)) ** 2, WIDTH), nn.LeakyReLU(SLOPE)]
        self.features = nn.Sequential(*layers)
        self.head = nn.Sequential(nn.Dropout(0.3), nn.Linear(WIDTH, classes))
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(images))
        return logits
