"""Each key is declared once, and the docs and a run's identity follow from that."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from phytolab.config.identity import configuration, identity
from phytolab.config.keys import KEYS, TABLES
from phytolab.config.trees import dotted_keys

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def config(phytolab):
    return lambda *overrides: yaml.safe_load(phytolab("train", "--show-config", *overrides).output)


def test_the_documented_tables_are_current():
    page = (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
    assert runpy.run_path(ROOT / "scripts" / "document_keys.py")["current"](page) == page
    assert all(f"| `{name}` |" in page for name in KEYS)


def test_every_key_of_a_verb_is_declared_once():
    assert len(KEYS) == sum(map(len, TABLES.values()))
    for file in (ROOT / "conf").glob("*.yaml"):
        keys = {key for key in dotted_keys(yaml.safe_load(file.read_text())) if key.count(".") < 2}
        for key in keys - set(KEYS):
            is_section = any(name.startswith(f"{key}.") for name in KEYS)
            assert is_section or key.startswith(("defaults", "hydra", "enlarge.")), file


def test_a_mistyped_key_and_the_config_are_answered_without_torch():
    commands = "run(['train', 'sead=1']); run(['fuse', '--show-config'])"
    program = f"import sys; from phytolab.cli import run; {commands}; assert 'torch' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert "Did you mean seed?" in done.stdout + done.stderr
    assert "classifier:" in done.stdout


def test_identity_follows_meaning_and_not_spelling(config):
    same = "+model.views=1", "augment.rotation=180.0", "data.name=x", "logger=csv", "trainer.workers=3"
    plain = config("model=timm")
    assert identity(config("model=timm", *same)) == identity(plain)
    assert identity(config("model=timm", "data.size=[224,224]")) == identity(plain)
    for change in ("+model.views=2", "seed=1", "fold=none", "+optimizer.foreach=null", "augment.flip=false"):
        changed = config("model=timm", change)
        assert identity(changed) != identity(plain)
        assert (configuration(changed) == configuration(plain)) == change.startswith(("seed", "fold"))
