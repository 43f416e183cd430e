import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage import color, feature
from skimage import measure as regions

from phytolab.fusion.handcrafted import HU_FLOOR, colour, measure, names, shape, texture

CANNY = (50, 150)
ANGLES = (0, 45, 90, 135)
BLOCKS = {"colour": {"bins": 32}, "texture": {"angles": ANGLES, "distance": 1}, "shape": {"canny": CANNY}}
ELL = [(40, 30), (100, 30), (100, 130), (180, 130), (180, 190), (40, 190)]


def drawn(*polygons):
    return cv2.fillPoly(np.zeros((224, 224, 3), np.uint8), [np.array(p) for p in polygons], (255, 255, 255))


def noise(seed=0):
    return np.random.default_rng(seed).integers(0, 256, (40, 56, 3), np.uint8)


def hu_moments(features):
    logs = np.array([features[f"hu_{order}"] for order in range(1, 8)])
    return np.sign(logs) * (10 ** np.abs(logs) - 1) * HU_FLOOR


def test_a_photo_that_is_a_quarter_blue_fills_the_expected_bins():
    pixels = np.full((8, 8, 3), (255, 0, 0), np.uint8)
    pixels[:2] = (0, 0, 255)
    filled = {name: share for name, share in colour(pixels, bins=4).items() if share}
    assert filled == {
        "red_0": 0.25,
        "red_3": 0.75,
        "green_0": 1,
        "blue_0": 0.75,
        "blue_3": 0.25,
        "hue_0": 0.75,
        "hue_2": 0.25,
        "saturation_3": 1,
        "value_3": 1,
    }


def test_histograms_agree_with_scikit_image():
    pixels = noise()
    channels = np.dstack([pixels / 256, color.rgb2hsv(pixels)]).reshape(-1, 6).T
    expected = [np.histogram(channel, 4, (0, 1))[0] / channel.size for channel in channels]
    # OpenCV rounds HSV to bytes, which moves a few pixels across the edge of a bin.
    np.testing.assert_allclose(list(colour(pixels, bins=4).values()), np.ravel(expected), atol=0.01)


def test_stripes_have_contrast_across_them_and_none_along_them():
    pixels = np.zeros((9, 9, 3), np.uint8)
    pixels[:, ::2] = 10
    found = texture(pixels, angles=(0, 90), distance=1)
    across = [found[f"{name}_0"] for name in ("contrast", "correlation", "energy", "homogeneity")]
    assert across == pytest.approx([100, -1, 0.5**0.5, 1 / 101])
    assert [found["contrast_90"], found["correlation_90"], found["homogeneity_90"]] == pytest.approx(
        [0, 1, 1]
    )


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(arrays(np.uint8, (12, 17)), st.integers(1, 4))
def test_texture_agrees_with_scikit_image(grey, distance):
    found = texture(np.dstack([grey] * 3), ANGLES, distance)
    matrices = feature.graycomatrix(grey, [distance], np.radians(ANGLES), symmetric=True, normed=True)
    for name in ("contrast", "correlation", "energy", "homogeneity"):
        expected = feature.graycoprops(matrices, name)[0]
        assert [found[f"{name}_{angle}"] for angle in ANGLES] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("pixels", "aspect_ratio", "extent", "solidity"),
    [
        (drawn([(30, 60), (190, 60), (190, 140), (30, 140)]), 2, 1, 1),
        (drawn([(20, 200), (200, 200), (20, 20)]), 1, 1 / 2, 1),
        (drawn(ELL), 140 / 160, 14_400 / 22_400, 14_400 / 18_400),
        (cv2.circle(np.zeros((224, 224, 3), np.uint8), (112, 112), 80, (0, 200, 0), -1), 1, np.pi / 4, 1),
    ],
    ids=["rectangle", "triangle", "ell", "disc"],
)
def test_drawn_shapes_have_their_known_proportions(pixels, aspect_ratio, extent, solidity):
    found = shape(pixels, CANNY)
    measured = [found["aspect_ratio"], found["extent"], found["solidity"]]
    assert measured == pytest.approx([aspect_ratio, extent, solidity], abs=0.025)


def test_hu_moments_agree_with_scikit_image_and_the_last_tells_a_mirror_image():
    pixels = drawn(ELL)
    # scikit-image takes rows for x, so it is given the transposed shape.
    expected = regions.regionprops((pixels[..., 0].T > 0).astype(int))[0].moments_hu
    np.testing.assert_allclose(hu_moments(shape(pixels, CANNY)), expected, rtol=0.1)
    mirrored = hu_moments(shape(pixels[:, ::-1].copy(), CANNY))
    np.testing.assert_allclose(mirrored, expected * [1, 1, 1, 1, 1, 1, -1], rtol=0.1)


def test_only_the_largest_contour_counts():
    assert shape(drawn(ELL, [(150, 20), (200, 20), (200, 60)]), CANNY) == shape(drawn(ELL), CANNY)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_photo_has_finite_features_and_no_shape(level):
    blank = np.full((1, 32, 32, 3), level, np.uint8)
    found = {block: measure(blank, block, options) for block, options in BLOCKS.items()}
    assert np.isfinite(np.hstack(list(found.values()))).all()
    assert not found["shape"].any()


def test_each_column_has_its_own_name_and_each_photo_its_own_row():
    photos = [noise(seed) for seed in range(40)]
    table = np.hstack([measure(photos, block, options) for block, options in BLOCKS.items()])
    columns = names(BLOCKS, size=8)
    assert len(set(columns)) == table.shape[1] == 6 * 32 + 4 * 4 + 10
    contrasts = [texture(pixels, [45], 1)["contrast_45"] for pixels in photos]
    np.testing.assert_allclose(table[:, columns.index("texture.contrast_45")], contrasts, rtol=1e-6)
