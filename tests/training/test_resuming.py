import pytest
import torch


def test_a_truncated_last_checkpoint_costs_its_epochs_and_not_the_run(
    train, interrupted, assert_same_outcome
):
    run = interrupted(after=1)
    run.last_checkpoint.write_bytes(run.last_checkpoint.read_bytes()[:5000])
    train(into=run)
    assert "starts again" in train.output
    assert_same_outcome(run, train())


def test_a_last_checkpoint_of_format_2_resumes(train, interrupted, assert_same_outcome):
    stalled = ("scheduler=plateau", "+scheduler.threshold=0.9", "trainer.max_epochs=4")
    run = interrupted(*stalled, after=3)
    stored = torch.load(run.last_checkpoint)
    rows, best = stored["callbacks"]["History"]["rows"], stored["callbacks"]["BestEpoch"]
    keeper = {"history": rows, "best_epoch": best["epoch"], "best_weights": best["weights"]}
    del stored["should_stop"]
    torch.save(stored | {"format": 2, "callbacks": {"Keeper": keeper}}, run.last_checkpoint)

    train(*stalled, into=run)
    assert run.history["seconds"][0] == pytest.approx(rows[0]["seconds"])
    assert_same_outcome(run, train(*stalled))


def test_the_checkpoint_of_a_later_release_is_kept(train, interrupted):
    run = interrupted(after=1)
    torch.save(torch.load(run.last_checkpoint) | {"format": 99}, run.last_checkpoint)
    assert "Upgrade phytolab" in train(into=run, fails=True).status["error"]
    assert run.last_checkpoint.exists()
