"""Bidding for a user's long-term value under a budget (MSBCB)."""
