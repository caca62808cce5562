import pytest

from surefoot.app import load_settings
from surefoot.app.folders import SAMPLE_NOTES, save_folder
from surefoot.core import SurefootError


def write_settings(home, text, encoding="utf-8"):
    home.mkdir(exist_ok=True)
    (home / "settings.toml").write_text(text, encoding=encoding)


def test_flags_beat_variables_which_beat_the_file(home, monkeypatch):
    write_settings(home, 'model = "file"\nseed = 1\ntemperature = 0.5', encoding="utf-8-sig")
    monkeypatch.setenv("SUREFOOT_MODEL", "variable")
    monkeypatch.setenv("SUREFOOT_SEED", "2")
    settings = load_settings(model="flag", seed=None, notes=[])
    assert (settings.model, settings.seed, settings.temperature) == ("flag", 2, 0.5)


def test_the_scope_is_the_flag_else_the_standing_folders_else_the_samples(home, tmp_path):
    assert load_settings().notes == (SAMPLE_NOTES,)
    save_folder(home, tmp_path / "saved")
    assert load_settings().notes == (tmp_path / "saved",)
    write_settings(home, 'notes = "../beside"')
    assert load_settings().notes == (tmp_path / "beside", tmp_path / "saved")
    assert load_settings(notes=[tmp_path / "flag"]).notes == (tmp_path / "flag",)


def test_variables_hold_lists(monkeypatch, tmp_path):
    monkeypatch.setenv("SUREFOOT_NOTES", f"{tmp_path}/a, b:{tmp_path}/c")
    monkeypatch.setenv("SUREFOOT_ALLOW_TOOLS", "time_*, files_read")
    settings = load_settings()
    assert settings.notes == (tmp_path / "a, b", tmp_path / "c")
    assert [settings.allows(name) for name in ("time_now", "files_read", "files_read_all")] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('modle = "x"', "'modle'.*settings.toml.*Did you mean model"),
        ('device = "tpu"', "device, from .*settings.toml.*'cpu'"),
        ("temperature = nan", "temperature"),
        ('without = ["magic"]', "without.*no aid named 'magic'"),
        ("notes = 3", "notes.*list"),
        ('notes = [""]', "notes.*empty"),
        ('base_url = "localhost:8080"', "base_url.*http://"),
        ("model = ", "settings.toml is not valid TOML"),
    ],
)
def test_a_bad_setting_is_named_with_its_source(home, text, words):
    write_settings(home, text)
    with pytest.raises(SurefootError, match=words) as caught:
        load_settings()
    assert "\n" not in str(caught.value)


def test_a_bad_variable_is_refused_and_an_unknown_one_is_told(monkeypatch, caplog):
    monkeypatch.setenv("SUREFOOT_BASEURL", "x")
    assert load_settings().base_url is None
    assert "SUREFOOT_BASEURL. Did you mean base_url?" in caplog.text
    monkeypatch.setenv("SUREFOOT_SEED", "many")
    with pytest.raises(SurefootError, match="seed, from the variable SUREFOOT_SEED"):
        load_settings()


def test_the_key_is_never_shown(home):
    assert "hunter2" not in repr(load_settings(api_key="hunter2"))
    write_settings(home, 'api_key = ["hunter2"]')
    with pytest.raises(SurefootError, match="api_key") as caught:
        load_settings()
    assert "hunter2" not in str(caught.value)
