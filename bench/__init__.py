"""Benchmarks. Every figure is a ratio to another from the same run; see docs/performance.md."""
