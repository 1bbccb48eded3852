"""Running R, with lmerTest and emmeans, on tables."""

import json
import subprocess
import tempfile
from pathlib import Path

PRELUDE = """
suppressMessages({library(lmerTest); library(emmeans)})
icuSetCollate(locale = "en_US")
emm_options(lmer.df = "satterthwaite")
tight <- list(rhoend = 1e-10, maxfun = 1e5)
linear <- lmerControl("bobyqa", optCtrl = tight)
general <- glmerControl("bobyqa", optCtrl = tight, tolPwrss = 1e-12)
# At glmer's own small step, the error of its inner loop shows in standard errors.
refined <- function(fit) {
    point <- c(getME(fit, "theta"), fixef(fit))
    fit@optinfo$derivs <- lme4:::deriv12(update(fit, devFunOnly = TRUE), point, 0.01)
    fit
}
given <- jsonlite::read_json("given.json")
"""


def in_r(code, tables, given=None):
    """The value of `code`, which finds each table as NAME.csv, and `given` under that name."""
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.to_csv(Path(folder, f"{name}.csv"), index=False, na_rep="NA")
        Path(folder, "given.json").write_text(json.dumps(given))
        result = f"result <- suppressMessages({{{code}}})"
        saving = 'jsonlite::write_json(result, "out.json", digits = NA, auto_unbox = TRUE)'
        Path(folder, "run.R").write_text("\n".join([PRELUDE, result, saving]), "utf-8")
        done = subprocess.run(["Rscript", "run.R"], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(Path(folder, "out.json").read_text("utf-8"))
