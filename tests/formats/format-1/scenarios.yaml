format: 1
cast:
  - {name: Zoë Marsh, age: 52, gender: woman, pronouns: she/her, occupation: innkeeper, public_info: Owns the inn.}
scenarios:
  - id: last-room
    setting: One room is left at the inn, and two travellers want it.
    relationship: stranger
    relationships:
      - {between: [Zoë Marsh, Li Wen], relationship: friend}
    order: round_robin
    characters:
      - {name: Zoë Marsh, goal: Let the room for a week., secret: The roof leaks.}
      - {name: Li Wen, goal: Stay two nights., private_info: A barn is free., personality_and_values: Frugal.}
      - {name: Omar Vale, goal: Sleep indoors tonight.}
    judge_notes: The barn has no door.
    language: en
    tags: [negotiation]
    splits: [train]
    source: model-written
