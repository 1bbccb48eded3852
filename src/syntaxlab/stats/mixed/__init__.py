"""Mixed and ordinary regressions that agree with lme4, lmerTest and emmeans."""
