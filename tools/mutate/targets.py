"""The files to mutate, each with the beginnings of the names of the tests that answer for it."""

from tools.mutate.mutants import ROOT

_SOLVER = ["test_solver", "test_fit_link", "estimators/test_isotonic", "large"]
_TABLES = ["test_kernels", "test_tables"]
_CLASSIFIER = ["learner/", "estimators/test_omnitron_classifier", "awkward", "docs/test_regret"]
_ONE_COLUMN = ["estimators/test_isotonic", "estimators/test_double", "estimators/test_one_column"]
_METRICS = ["metrics/test_against_reference", "metrics/test_errors", "test_measures"]
_BOOSTING = ["multicalibration/test_partitions", "multicalibration/test_learners", "test_boosting"]
_REPAIR = ["multicalibration/"]
_AUDITS = ["metrics/"]

_TESTS = {
    "csrc/solver.[ch]": _SOLVER,
    "csrc/screening.c": _SOLVER,
    "csrc/pieces.[ch]": _SOLVER,
    "csrc/dynamic_program.c": _SOLVER,
    "csrc/pool_violators.c": _SOLVER,
    "csrc/support.[ch]": _SOLVER + _TABLES,
    "csrc/fit_link.c": ["test_fit_link", "test_isotron", "estimators/test_isotonic", *_CLASSIFIER],
    "csrc/descend.c": ["test_fit_link", "test_kernels", "test_isotron", *_CLASSIFIER],
    "csrc/evaluate_links.c": ["test_links", "test_model.py", "estimators/test_isotonic"],
    "csrc/search.h": ["test_measures", "test_links", "test_model.py"],
    "csrc/bins.c": ["test_kernels", *_METRICS],
    "csrc/matrix.c": _TABLES,
    "csrc/pool_[bt]*.c": _TABLES,
    "csrc/smooth_calibration.c": _METRICS,
    "omnitron/_solver.py": _SOLVER,
    "omnitron/_kernels.py": [*_SOLVER, *_TABLES, "test_isotron", *_CLASSIFIER, *_METRICS],
    "omnitron/_omnigap.py": ["test_omnigap", "awkward"],
    "omnitron/_isotron.py": ["test_isotron", "test_fit_link"],
    "omnitron/_step.py": ["test_isotron", "test_fit_link", *_CLASSIFIER],
    "omnitron/_model.py": ["test_model", "awkward"],
    "omnitron/_link_table.py": ["test_model"],
    "omnitron/links.py": ["test_links", "test_model.py", "awkward"],
    "omnitron/_rows.py": [*_TABLES, "test_isotron", "test_model.py", *_CLASSIFIER],
    "omnitron/_learner/[!_]*.py": _CLASSIFIER,
    "omnitron/_estimators/omnitron_classifier.py": _CLASSIFIER,
    "omnitron/_estimators/isotonic.py": [*_ONE_COLUMN, "test_fit_link", "awkward"],
    "omnitron/_estimators/double_index.py": _ONE_COLUMN,
    "omnitron/losses.py": ["test_losses"],
    "omnitron/_action_search.py": ["test_losses"],
    "omnitron/metrics/_bins.py": _METRICS,
    "omnitron/metrics/_errors.py": _METRICS,
    "omnitron/metrics/_smooth.py": _AUDITS,
    "omnitron/metrics/_sample.py": _AUDITS,
    "omnitron/metrics/_pools.py": [*_AUDITS, "test_measures"],
    "omnitron/metrics/_intervals.py": _AUDITS,
    "omnitron/metrics/_group_report.py": _AUDITS,
    "omnitron/multicalibration/_[a-z]*.py": _BOOSTING,
    "omnitron/_choices.py": ["test_choices"],
    "omnitron/_estimators/calibrated_multiaccurate.py": _REPAIR,
    "omnitron/_estimators/_columns.py": _REPAIR,
    "omnitron/_estimators/_folds.py": _REPAIR,
    "omnitron/_estimators/_label_cells.py": _REPAIR,
    "omnitron/_estimators/_repair.py": _REPAIR,
    "omnitron/_estimators/_shifts.py": _REPAIR,
    "omnitron/_estimators/_trees.py": _REPAIR,
    "omnitron/_estimators/multicalibrated_*.py": _REPAIR,
}
TARGETS = {
    path.relative_to(ROOT).as_posix(): tuple(f"tests/{name}" for name in names)
    for pattern, names in _TESTS.items()
    for path in sorted((ROOT / "fast").glob(pattern))
}

# A new process would not see the mutant, and comparing with it would kill by a change of rounding.
LEFT_OUT = "fresh_process or parallel_grid_search or no_heavy_library"
