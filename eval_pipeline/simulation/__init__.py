"""Conversations in which a model plays the user."""

from eval_pipeline.simulation.app import ChatApp
from eval_pipeline.simulation.scenarios import Scenarios, is_rest, next_turn, rest_of
from eval_pipeline.simulation.simulator import ConversationSimulator

__all__ = ["ChatApp", "ConversationSimulator", "Scenarios", "is_rest", "next_turn", "rest_of"]
