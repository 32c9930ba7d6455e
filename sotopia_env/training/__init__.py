"""From runs to better agents: training sets, and the trainers that read them. Importing this loads no torch."""

from sotopia_env.training.grpo.run import train_grpo
from sotopia_env.training.offline import train_dpo, train_sft
from sotopia_env.training.recipes.content_reward import train_content_reward
from sotopia_env.training.recipes.demo import train_demo
from sotopia_env.training.recipes.pragmatics import train_pragmatics
from sotopia_env.training.recipes.savoir import train_savoir
from sotopia_env.training.recipes.smsr import train_smsr
from sotopia_env.training.recipes.social_r1 import train_social_r1
from sotopia_env.training.recipes.speaker import train_speaker
from sotopia_env.training.reward import train_reward_model
from sotopia_env.training.scorer import RewardModel
from sotopia_env.training.sets import training_set
from sotopia_env.training.tiny.run import train_tiny

__all__ = [
    "RewardModel",
    "train_content_reward",
    "train_demo",
    "train_dpo",
    "train_grpo",
    "train_pragmatics",
    "train_reward_model",
    "train_savoir",
    "train_sft",
    "train_smsr",
    "train_social_r1",
    "train_speaker",
    "train_tiny",
    "training_set",
]
