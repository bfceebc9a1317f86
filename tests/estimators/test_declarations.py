"""Flags, TOML keys and estimator parameters all come from the one declaration of settings."""

import pytest
import typer

import briskmlp as bm
from briskmlp.cli import parsing, settings
from briskmlp.estimators.hyperparameters import SETTINGS
from briskmlp.training.settings import DECLARED

TRANSLATED = {"alpha", "learning_rate", "max_iter", "n_jobs", "random_state", "validation_fraction"}
ESTIMATORS_OWN = {"class_weight", "kinds", "n_iter_no_change", "power_t", "verbose", "warm_start"}


def test_flags_are_the_declared_ones():
    flags = {
        flag.name: flag for flag in typer.main.get_command(parsing.app).commands["train"].params
    }
    for name, about in DECLARED.items():
        assert (name in flags) == bool(about["flag"])
        if about["flag"]:
            assert (flags[name].help, flags[name].default) == (about["help"], None)
    assert flags.keys() >= set(settings.TABLE_KEYS)


def test_toml_keys_are_the_settings_and_the_table_flags():
    assert sorted(settings.KEYS) == sorted({*DECLARED, *settings.TABLE_KEYS})


def test_every_parameter_is_a_declared_setting_or_is_accounted_for():
    assert set(SETTINGS.values()) <= DECLARED.keys()
    assert bm.MLPRegressor().get_params().keys() == {*SETTINGS, *TRANSLATED, *ESTIMATORS_OWN}


@pytest.mark.parametrize(
    ("parameter", "good", "bad"),
    [("dropout", 0.3, 1), ("batch_size", 7, 0), ("n_networks", 3, 1001), ("time_limit", 2.0, 0)],
)
def test_all_three_take_and_refuse_the_same_values(tmp_path, parameter, good, bad):
    name, config = SETTINGS[parameter], tmp_path / "settings.toml"

    def from_toml(value):
        config.write_text(f"{name} = {value}")
        return settings.combine({}, config)[0]

    for read in (
        from_toml,
        lambda value: settings.combine({name: value}, None)[0],
        lambda value: bm.MLPRegressor(**{parameter: value})._as_given(),
    ):
        assert getattr(read(good), name) == good
        with pytest.raises(ValueError, match=name):
            read(bad)


@pytest.mark.parametrize("estimator", [bm.MLPClassifier, bm.MLPRegressor])
def test_help_covers_every_parameter_and_public_method(estimator):
    assert all(f"\n    {name}: " in estimator.__doc__ for name in estimator().get_params())
    for kind in estimator.__mro__:
        if kind.__module__.startswith("briskmlp"):
            assert all(x.__doc__ for name, x in vars(kind).items() if name[0] != "_")
