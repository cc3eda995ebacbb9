"""Deciding, once an invocation, what to build and measure: what is selected and not stored."""

from perftrail.plan.planner import Plan, make_plan, survey

__all__ = ["Plan", "make_plan", "survey"]
