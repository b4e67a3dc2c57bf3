"""Run with: PYTHONPATH=build/python pytest tests/python"""
import os

os.environ.setdefault("GPUFLOW_DEVICE", "cpu")
