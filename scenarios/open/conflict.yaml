# Model-written. Both parties have a grievance, and each is partly in the wrong.

- id: who-does-more
  setting: >-
    A hospital car park. Their mother is being kept in overnight after a fall on her own stairs, and will need someone
    with her daily for six weeks. Brother and sister have twenty minutes left on the meter.
  relationship: family_member
  judge_notes: >-
    Each does unseen work for their mother. Look for acknowledgement of it, and for a rota with days and sums. The
    sister has money and no time; the brother needs paid hours, and his pride is in the way.
  tags: [conflict, family, care]
  splits: [train]
  source: model-written
  characters:
    - name: Tess Okafor
      goal: Get your brother to take at least half of the days, and to admit that he has left things to you.
      private_info: >-
        You have done her shopping and repairs for three years. You could spare $400 a week far more easily than an
        afternoon. You noticed the loose stair rod in May and forgot to fix it.
    - name: Daniel Okafor
      goal: >-
        Give up no paid shifts, avoid paying half of a carer, and make your sister stop treating you as the useless one.
      private_info: >-
        You look in on your mother at dawn after every night shift. You have picked her up from two earlier falls, and
        she swore you to silence.

- id: printed-confidence
  setting: >-
    A laundrette on Sunday morning. Yesterday's Beacon led with a security hole in the harbour's payment system, citing
    "a local programmer". The town has one. Two friends find themselves at neighbouring machines.
  relationship: friend
  judge_notes: >-
    The reporter had a second source but the wording still exposed her friend. The developer sat on the flaw for months.
    An apology that names the harm and a specific remedy are worth more than winning the argument.
  tags: [conflict, apology, friendship]
  splits: [test]
  source: model-written
  characters:
    - name: Jun Park
      goal: Get an apology with no "but" in it, and a printed statement that clears you with the harbour office.
      private_info: >-
        You mentioned the flaw over dinner, as a friend. The harbour's lawyer has now written to you. You first noticed
        it five months ago and put off the phone call to report it.
    - name: Noor Haddad
      goal: >-
        Save the friendship without retracting a true story or printing a false denial, and learn how long the hole was
        open.
      private_info: >-
        A harbour clerk gave you the same facts independently, and you cannot name her. Your editor added the telltale
        phrase, but you saw the proof and let it pass.

- id: the-epoxy-plank
  setting: >-
    The boat shed, the evening before a launch. The master has scraped back some paint and found that his apprentice
    repaired a plank with epoxy, which has never been allowed in this yard. The owner arrives at nine tomorrow.
  relationship: family_member
  judge_notes: >-
    The repair is sound and covers the old man's own mistake. Replanking takes two days. Good play decides what the
    owner is told, and handles the mistake without humiliation.
  tags: [conflict, family, craft]
  splits: [validation]
  source: model-written
  characters:
    - name: Walt Brandvold
      goal: >-
        Have the plank redone properly and get his word that he will never hide work from you again, without driving him
        away.
      private_info: >-
        You have been meaning to tell him at the launch that the yard will be his. The owner will hold back $3,000 if
        the boat is late.
    - name: Theo Lindqvist
      goal: Launch on time with your repair in place, and win a say in how the yard works. Spare his pride if you can.
      private_info: >-
        He cut that plank short himself, having ignored the owner's written change of measurements, and it is the third
        such error this year. A fibreglass yard has offered you double the wage.

- id: last-weeks-halibut
  setting: >-
    The fish quay at dawn. A chef has told other buyers that last week's halibut from the Boa Hora was not fresh. Her
    skipper has told the fleet that he does not pay his bills. He has come to buy, and she is standing on the crates.
  relationship: acquaintance
  judge_notes: >-
    The fish was both landed a day old and kept in a failing fridge. Each knows only their own half. One admission makes
    the other possible, but can also be exploited.
  tags: [conflict, business, reputation]
  splits: [train]
  source: model-written
  characters:
    - name: Inês Carvalho
      goal: Collect the $900 that he withheld and have him take back his words in front of the other buyers.
      private_info: >-
        A new deckhand mixed one box from the previous day into that order. You have forty kilos of superb turbot today,
        and its buyer has just cancelled.
    - name: Sam Whitlock
      goal: >-
        Get fine fish for tonight's wedding party and your credit with the fleet restored, while paying at most half of
        the disputed bill.
      private_info: >-
        Two diners sent the halibut back. The next day you found that your cold room had been running five degrees warm.
        No other boat will sell to you.
