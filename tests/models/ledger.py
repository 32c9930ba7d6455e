"""A ledger that keeps answers as a run's store does, in JSON."""

import json


class Ledger:
    def __init__(self):
        self.kept = {}

    async def admit(self, metered):
        pass

    async def settle(self, key, source, answer):
        if answer is not None:
            self.kept[key] = json.loads(json.dumps(answer))
