"""The thesis's experiments on people, run again: python -m benches.study"""
