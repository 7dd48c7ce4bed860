"""The multiple-choice knapsack, with one limit or several."""
