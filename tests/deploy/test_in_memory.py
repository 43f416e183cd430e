"""A photo that is no file, and the embeddings of photos."""

import io
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from phytolab.data.decode import Unreadable
from phytolab.data.preprocess import Preprocess
from phytolab.deploy.predictor import Predictor
from phytolab.errors import UserError
from phytolab.runs import open_run


@pytest.fixture(scope="module")
def predictor(trained):
    return Predictor.load(trained.folder)


@pytest.fixture(scope="module")
def photos(leaves):
    return sorted(leaves.glob("*/*"))[::12]


def saved(photo, path, size, orientation=1, **options):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
    Image.open(photo).resize(size).save(path, exif=exif, **options)
    return path


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp"])
@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_every_form_of_a_photo_gives_the_files_pixels(photos, tmp_path, display_p3, suffix, orientation):
    path = saved(photos[0], tmp_path / f"a.{suffix}", (120, 80), orientation, icc_profile=display_p3)
    preprocess, content, loaded = Preprocess((32, 48)), path.read_bytes(), Image.open(path)
    loaded.load()

    found = preprocess(
        [str(path), content, bytearray(content), io.BytesIO(content), Image.open(path), loaded]
    )

    assert found.shape == (6, 32, 48, 3) and (found == preprocess(path)).all()
    assert (preprocess(ImageOps.exif_transpose(loaded)) == found[0]).all()


def test_a_large_jpeg_gets_its_files_answer_and_is_left_as_it_was(predictor, photos, tmp_path):
    path = saved(photos[0], tmp_path / "large.jpg", (1500, 1000), orientation=6)
    expected = predictor.predict(path)

    with Image.open(path) as image:
        assert predictor.predict(image) == predictor.predict(path.read_bytes()) == expected
        assert np.array_equal(image, Image.open(path)) and image.getexif()[ExifTags.Base.Orientation] == 6
        decoded = predictor.predict(np.asarray(ImageOps.exif_transpose(image)))
    assert decoded.probabilities == pytest.approx(expected.probabilities, abs=0.03)


def test_a_camera_may_write_each_frame_over_the_last(predictor, photos):
    frame = np.zeros((96, 96, 3), np.uint8)

    def frames():
        for photo in photos:
            frame[:] = Image.open(photo)
            yield frame

    found, expected = ([answer for _, answer in predictor.predict_many(each)] for each in (frames(), photos))
    assert found == expected and len({answer.confidence for answer in found}) == len(photos)


def test_what_is_no_photo_is_told_why(predictor, photos):
    whole, closed = photos[0].read_bytes(), Image.open(photos[0])
    closed.close()
    wrong = {
        "empty file": b"",
        "not an image": b"leaf",
        "truncated": Image.open(io.BytesIO(whole[:-300])),
        "closed": closed,
        "float32": np.zeros((9, 9, 3), np.float32),
        "(3, 9, 9)": np.zeros((3, 9, 9), np.uint8),
        "NoneType": None,
    }
    *refused, (_, last) = predictor.predict_many([*wrong.values(), whole])

    assert last == predictor.predict(photos[0])
    for cause, (given, result) in zip(wrong, refused, strict=True):
        assert given is wrong[cause] and isinstance(result, Unreadable) and cause in str(result)
    with pytest.raises(Unreadable, match="photo 1: empty"):
        predictor.embed([whole, b""])
    with pytest.raises(UserError, match="in a list"):
        predictor.predict_many(str(photos[0])).__next__()
    with pytest.raises(UserError, match="preprocess"):
        predictor.predict_pixels(np.zeros((1, 96, 96, 3), np.uint8))


def test_preprocess_is_called_on_one_photo_or_a_batch(predictor, photos):
    batch = np.stack([np.asarray(Image.open(photo)) for photo in photos[:3]])
    expected = [answer for _, answer in predictor.predict_many(photos[:3])]
    assert predictor.predict_pixels(predictor.preprocess(batch)) == expected
    assert predictor.predict_pixels(predictor.preprocess(batch[0])) == [predictor.predict(photos[0])]


@pytest.mark.parametrize("kind", ["trained", "fused", "fitted"])
def test_a_run_stores_what_its_predictor_embeds(request, kind):
    run = open_run(str(request.getfixturevalue(kind).folder))
    paths = run.split["path"]

    vectors = Predictor.load(run.folder).embed(run.root / path for path in paths)

    assert sorted(run.embeddings.photos["path"]) == sorted(paths)
    stored = run.embeddings.take(paths).vectors
    gaps = np.linalg.norm(stored - vectors / np.linalg.norm(vectors, axis=1, keepdims=True), axis=1)
    assert gaps.max() < 0.02 and np.median(gaps) < np.linalg.norm(stored - stored[::-1], axis=1).mean() / 5


def test_embeddings_that_are_newer_damaged_or_pickled_are_refused(trained, tmp_path):
    run = open_run(shutil.copytree(trained.folder, tmp_path / "run"))
    file = run.folder / "embeddings.npz"
    content, arrays = file.read_bytes(), dict(np.load(file))
    for change, cause in [
        ({"format": 2}, "Upgrade phytolab"),
        ({"path": arrays["path"].astype(object)}, "damaged"),
        ({"codes": arrays["codes"][1:]}, "damaged"),
    ]:
        np.savez(file, **arrays | change)
        with pytest.raises(UserError, match=cause):
            _ = run.embeddings
    file.write_bytes(content[:-100])
    with pytest.raises(UserError, match="damaged"):
        _ = run.embeddings
