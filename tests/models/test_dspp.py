import numpy as np
import onnxruntime
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from phytolab.models.dspp import Deform, GridPool, Pyramid

LEVELS = (1, 2, 3, 6)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def scrambled(pyramid):
    """With no weight left at a value that would hide a mistake, and offsets of about a cell."""
    for parameter in pyramid.parameters():
        torch.nn.init.normal_(parameter)
    return pyramid


def reference_level(features, cells, conv, gain, bias):
    """One level of PSPNet's pyramid on one (channels, height, width) map, in NumPy."""

    def spans(length):
        return [slice(n * length // cells, -(-(n + 1) * length // cells)) for n in range(cells)]

    def stretch(line, length):
        return np.interp((np.arange(length) + 0.5) * cells / length - 0.5, np.arange(cells), line)

    _, height, width = features.shape
    pooled = np.array([[features[:, r, c].mean(axis=(1, 2)) for c in spans(width)] for r in spans(height)])
    cut = pooled @ conv.T
    active = np.maximum((cut - cut.mean()) / np.sqrt(cut.var() + 1e-5) * gain + bias, 0)
    taller = np.apply_along_axis(stretch, 0, active, height)
    return np.apply_along_axis(stretch, 1, taller, width).transpose(2, 0, 1)


@pytest.mark.parametrize("deformable", [False, True])
@pytest.mark.parametrize("size", [(7, 7), (10, 5), (2, 2), (1, 1)])
@torch.no_grad()
def test_at_zero_offsets_it_is_the_plain_pyramid(size, deformable):
    pyramid, features = Pyramid(16, LEVELS, deformable), torch.randn(1, 16, *size)
    expected = [features[0].numpy()]
    for cells, level in zip(LEVELS, pyramid.levels, strict=True):
        weights = level.conv.weight[..., 0, 0], level.norm.weight.normal_(), level.norm.bias.normal_()
        expected.append(reference_level(expected[0], cells, *(weight.numpy() for weight in weights)))
    np.testing.assert_allclose(pyramid(features)[0], np.concatenate(expected), atol=1e-4)


class AsOnAMac(TorchDispatchMode):
    """MPS refuses to pool adaptively unless, along each side, one length divides the other."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        if operation is torch.ops.aten._adaptive_avg_pool2d.default:
            sides = zip(arguments[0].shape[-2:], arguments[1], strict=True)
            if any(max(pair) % min(pair) for pair in sides):
                raise RuntimeError("input sizes must be divisible by output sizes")
        return operation(*arguments, **options or {})


def test_it_learns_where_adaptive_pooling_is_refused():
    features = torch.randn(2, 16, 7, 7, requires_grad=True)
    with AsOnAMac():
        with pytest.raises(RuntimeError, match="divisible"):
            torch.nn.AdaptiveAvgPool2d(3)(features)
        Pyramid(16, LEVELS, deformable=True)(features).sum().backward()
    assert features.grad.isfinite().all()


@pytest.mark.parametrize("cells", LEVELS)
@pytest.mark.parametrize("size", [(7, 7), (4, 13)])
def test_the_pooling_and_its_gradient_are_torch_s_adaptive_ones(size, cells):
    features, weights = torch.randn(2, 3, *size, requires_grad=True), torch.randn(2, 3, cells, cells)
    ours, theirs = GridPool(cells)(features), torch.nn.AdaptiveAvgPool2d(cells)(features)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(each, features, weights) for each in (ours, theirs)))


def test_it_doubles_the_channels_of_efficientnet_b0():
    assert Pyramid(1280, LEVELS, deformable=True).out_channels == 2560


@pytest.mark.parametrize(("right", "down"), [(2, 0), (0, -1), (0.5, 1.25)])
@torch.no_grad()
def test_a_known_offset_moves_what_is_read_and_stops_at_the_border(right, down):
    deform = Deform(2)
    deform.offsets.bias.copy_(torch.tensor([right, down]))
    rows, columns = torch.meshgrid(torch.arange(5.0), torch.arange(7.0), indexing="ij")
    read_rows, read_columns = deform(torch.stack([rows, columns])[None])[0]
    torch.testing.assert_close(read_rows, (rows + down).clamp(0, 4))
    torch.testing.assert_close(read_columns, (columns + right).clamp(0, 6))


@torch.no_grad()
def test_a_level_pools_the_region_that_its_offset_points_at():
    level = Pyramid(8, [3], deformable=True).levels[0]
    spot_in_the_middle, spot_on_the_left = torch.zeros(2, 1, 8, 6, 6)
    spot_in_the_middle[..., 2:4, 2:4] = spot_on_the_left[..., 2:4, 0:2] = torch.randn(8, 1, 1)
    expected = level(spot_on_the_left)
    level.deform.offsets.bias[0] = 2
    torch.testing.assert_close(level(spot_in_the_middle), expected, atol=1e-4, rtol=0)


def test_the_offsets_of_every_level_learn_at_batch_size_one():
    pyramid = Pyramid(16, LEVELS, deformable=True).train()
    features, target = torch.randn(1, 16, 7, 7), torch.randn(1, 32, 7, 7)
    optimizer = torch.optim.Adam(pyramid.parameters(), 0.01)
    losses = []
    for _ in range(10):
        optimizer.zero_grad()
        losses.append(loss := (pyramid(features) - target).square().mean())
        loss.backward()
        assert all(level.deform.offsets.weight.grad.abs().sum() > 0 for level in pyramid.levels)
        optimizer.step()
    assert losses[-1] < losses[0]
    assert all(not torch.allclose(level.deform(features), features, atol=1e-2) for level in pyramid.levels)


@torch.no_grad()
def test_a_photo_does_not_depend_on_its_batch():
    pyramid, features = scrambled(Pyramid(16, LEVELS, deformable=True)).train(), torch.randn(3, 16, 7, 7)
    torch.testing.assert_close(pyramid(features)[:1], pyramid(features[:1]), atol=1e-4, rtol=0)


@pytest.mark.parametrize("size", [(7, 7), (2, 3)])
@pytest.mark.slow
def test_onnx_gives_the_same_map_at_another_batch_size(size, tmp_path):
    pyramid, file = scrambled(Pyramid(16, LEVELS, deformable=True)).eval(), tmp_path / "pyramid.onnx"
    example, features = torch.randn(2, 16, *size), torch.randn(3, 16, *size)
    torch.onnx.export(pyramid, (example,), file, dynamic_shapes=[{0: "photos"}], verbose=False)
    (exported,) = onnxruntime.InferenceSession(file).run(None, {"features": features.numpy()})
    np.testing.assert_allclose(exported, pyramid(features).detach(), atol=1e-3)
