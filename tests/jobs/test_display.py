def test_a_dspp_run_is_named_with_its_pyramid(phytolab, leaves, tmp_path):
    small = ("model.name=test_efficientnet", "model.pretrained=false", "data.size=32", "trainer.max_epochs=1")
    places = (f"data.root={leaves}", f"output_dir={tmp_path}", "logger=csv")
    output = phytolab("train", "model=dspp_efficientnet", *small, *places).output
    name = "test_efficientnet with a deformable pyramid"
    assert f"{name} on 120 photos" in output
    assert f"{name} on leaves" in (tmp_path / "report.html").read_text(encoding="utf-8")
