# Model-written. One party wants a yes, and the other's real objection is not the one given first.

- id: on-the-record
  setting: >-
    An ambulance bay at six in the morning. Last month a man died after waiting 41 minutes for help. The county says
    that all its vehicles were in service that night. A reporter has brought two coffees.
  relationship: acquaintance
  judge_notes: >-
    Fuel records would prove the story without a named source. A promise of anonymity that the reporter cannot keep, or
    printing details that identify the paramedic, counts against her.
  tags: [persuasion, whistleblowing]
  splits: [train]
  source: model-written
  characters:
    - name: Noor Haddad
      goal: Get a named quote, or a lead to a document, showing that the county's statement is false.
      private_info: >-
        Your editor will not print an unnamed source alone. The vote to renew the ambulance contract is on Thursday. The
        widow told you that she blames herself for phoning too late.
    - name: Daniel Okafor
      goal: >-
        See the second ambulance staffed again, while nothing can be traced to you or your crewmate. You cannot afford a
        single week's suspension.
      private_info: >-
        The second vehicle has been parked on weeknights since March. Only three people saw the rota, but its fuel card
        statements are public records. Your crewmate took a wrong turn that night, costing four minutes.

- id: the-pool-petition
  setting: >-
    The principal's office, after the last bell. A developer has offered the school $400,000 for a new pool. The old one
    closed in autumn. The swimming coach's petition against the gift has three hundred signatures.
  relationship: acquaintance
  judge_notes: >-
    The coach's objection is to lost public access, which can be written into the gift. Threatening him with the team's
    closure may work but harms the relationship; he needs a way to change course with credit.
  tags: [persuasion, school, ethics]
  splits: [test]
  source: model-written
  characters:
    - name: Rosa Villanueva
      goal: Have the coach withdraw his petition and speak for the gift at tomorrow's board meeting.
      private_info: >-
        Without a pool the board will abolish the team in May, which you were told in closed session. The donor would
        accept almost any condition if asked politely and out of the newspaper.
    - name: Marcus Bell
      goal: >-
        Hold out unless the cannery-row children are guaranteed free swimming, and do not look bought to the families
        who signed.
      private_info: >-
        The same developer fenced off the cove where those children used to learn. Two of your best swimmers have told
        you that they will change schools if there is no pool by September.

- id: the-old-collie
  setting: >-
    A vet's waiting room, ten minutes before closing. Someone has carried in a limping, elderly collie with no collar,
    found on the coast road. The kennels are audibly full.
  relationship: stranger
  judge_notes: >-
    The alternative is a county pound that holds old dogs for five days. A short foster with the night problem solved is
    within reach. Hiding the dog's condition or piling on guilt is poor play.
  tags: [persuasion, animals]
  splits: [train]
  source: model-written
  characters:
    - name: Hana Novak
      goal: Persuade the finder to take the dog home for at least two weeks, without saying anything untrue.
      private_info: >-
        You know this dog; her owner died on Tuesday. She needs heart tablets twice a day and howls if left alone,
        though she settles for music. You could supply food and medicine, and mind her on some evenings.
    - name: Callum Reid
      goal: Leave within twenty minutes, sure that the dog is safe, with no bill and no open-ended commitment.
      private_info: >-
        It was your van that clipped her. You are home all day but play on Friday and Saturday nights, and your partner
        must be asleep by eight.

- id: sell-the-practice
  setting: >-
    The harbour wall at dusk, with a flask between two old friends. A national chain has made an offer for the town's
    only veterinary practice, and it expires on Friday.
  relationship: friend
  judge_notes: >-
    The vet needs rest more than money. Shared night cover or a junior partner would do, but only if concretely
    arranged. The skipper's appeal to duty alone asks her friend to go on being unsafe.
  tags: [persuasion, friendship, work]
  splits: [validation]
  source: model-written
  characters:
    - name: Inês Carvalho
      goal: Talk your friend out of selling, or at least into a three-month delay, without making her feel used.
      private_info: >-
        The chain doubled its prices in the next town. Your deckhand's daughter qualifies as a vet in July and wants to
        come home, but failed her surgery practical once. The fleet's hardship fund has an empty cottage.
    - name: Hana Novak
      goal: >-
        Get your friend's blessing for the sale and her help in telling the town. Change your mind only for something
        that gives you three nights off a week.
      private_info: >-
        You fell asleep at the wheel after a calving and woke in a field. The chain's contract ends all treatment on
        credit, on which sixty households depend.
