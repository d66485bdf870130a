"""The parts of `simulate`, `recover`, `effect_power` and `separating_designs`."""
