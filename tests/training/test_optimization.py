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
def test_an_argument_that_torch_fails_on_only_in_a_step_is_told_in_a_line(
    phytolab, tiny, leaves, tmp_path, group, choice, setting
):
    typed = (f"data.root={leaves}", f"output_dir={tmp_path}", f"{group}={choice}", setting)
    last = phytolab("train", *tiny, *typed, fails=True).output.splitlines()[-1]
    assert group in last and "torch" in last
