import pytest


@pytest.mark.parametrize(
    ("group", "choice", "setting"),
    [
        ("scheduler", "poly", "scheduler.power=abc"),  # read in the first step
        ("scheduler", "poly", "scheduler.power=-1"),  # divides by zero in the last
        ("scheduler", "step", "scheduler.gamma=abc"),  # read part of the way through
        ("scheduler", "plateau", "+scheduler.threshold=abc"),
        ("optimizer", "adam", "+optimizer.betas=[0.9]"),
        ("optimizer", "adam", "+optimizer.capturable=true"),
    ],
)
def test_an_argument_that_torch_would_fail_on_later_is_refused_before_training(
    phytolab, tiny, leaves, tmp_path, group, choice, setting
):
    typed = (f"data.root={leaves}", f"output_dir={tmp_path}", f"{group}={choice}", setting)
    assert f"refuses the `{group}.` settings" in phytolab("train", *tiny, *typed, fails=True).output
    assert not (tmp_path / "last.ckpt").exists()
