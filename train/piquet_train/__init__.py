"""Trainers: self-play in torch and Stable-Baselines3, and CFR."""
