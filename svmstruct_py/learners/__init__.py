"""Finding w. A learner sees a Task and an Objective, and knows no problem."""
