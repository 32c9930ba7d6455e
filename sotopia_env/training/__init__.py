"""From runs to better agents: training sets, and the trainers that read them."""
