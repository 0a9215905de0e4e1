"""From a plan and a target to actions, steps, estimates and refusals. Changes nothing."""
