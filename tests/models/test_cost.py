"""Multiply-adds match counts made on paper, and measuring leaves the network and the process as they were."""

import torch
from torch import nn

from phytolab.models.cost import latency_ms, multiply_adds


class Small(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            nn.Conv2d(3, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.Conv2d(8, 8, 3, 1, 1, groups=8)
        )
        self.head = nn.Linear(8, 5)

    def forward(self, pixels):
        return self.head(self.trunk(pixels.permute(0, 3, 1, 2).float()).mean((2, 3)))


class Attention(nn.Module):
    def forward(self, pixels):
        tokens = pixels.flatten(1, 2)[:, None].float()
        return nn.functional.scaled_dot_product_attention(tokens, tokens, tokens)


def test_convolutions_and_the_head_are_counted():
    assert multiply_adds(Small(), 32) == 16 * 16 * 8 * (3 * 9 + 9) + 8 * 5


def test_attention_is_counted():
    assert multiply_adds(Attention(), 4) == 2 * 16 * 16 * 3


def test_measuring_changes_nothing():
    network = Small()
    threads, random_state = torch.get_num_threads(), torch.get_rng_state()

    assert latency_ms(network, 32) > 0
    assert network.training
    assert network.trunk[1].num_batches_tracked == 0
    assert torch.get_num_threads() == threads
    assert torch.equal(torch.get_rng_state(), random_state)
