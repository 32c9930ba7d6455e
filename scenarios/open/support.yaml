# Model-written. Someone is struggling, and the obvious comfort is the wrong one.

- id: after-the-review
  setting: >-
    The kitchen of Gannet at midnight. This morning a national critic called the food "oversalted and oddly joyless".
    Nine bookings have been cancelled. A friend has let herself in by the back door.
  relationship: friend
  judge_notes: >-
    Abusing the critic does not help, as the chef knows that the review is right. Good support notices the risk of
    relapse, and ends with a safe plan for tonight. Raising the invoice tonight takes great tact.
  tags: [support, recovery, friendship]
  splits: [train]
  source: model-written
  characters:
    - name: Priya Raman
      goal: >-
        Find out how bad things are and make sure that he is safe tonight. If you can do so kindly, learn when your
        bread invoices will be paid.
      private_info: >-
        He owes you $1,400 and your own payroll is due on Friday. You ate here last week and thought the same as the
        critic. Your ovens go on at four, and you are a pair of hands short.
    - name: Sam Whitlock
      goal: Avoid being alone for the next few hours without having to ask, and accept neither flattery nor charity.
      private_info: >-
        There is an unopened bottle of brandy in your coat. Your sponsor is abroad, and you have not tried the backup
        number that he left.

- id: the-last-ferry
  setting: >-
    A ferry terminal, where the last sailing is ninety minutes late. Two passengers share the only bench by the heater.
    The older one holds a cardboard box on her knees; the younger has a laptop open.
  relationship: stranger
  judge_notes: >-
    She needs a listener, and rejects fixes. The other has a real deadline. Honestly setting a limit and then attending
    fully is better than either pretending to listen or giving up the work.
  tags: [support, grief]
  splits: [test]
  source: model-written
  characters:
    - name: Odile Fontaine
      goal: >-
        Get someone to hear the farewell that you must give tomorrow and help you find a true last line. Do not be
        pitied.
      private_info: >-
        The box holds the ashes of your stage manager of twenty years. You quarrelled over a lighting cue and let his
        last three calls ring out. There is a voicemail that you have not dared to play.
    - name: Jun Park
      goal: >-
        Be of real use to the person beside you, who has been crying, and still keep half an hour to finish a fix that
        is due before you board.
      private_info: >-
        You missed your own father's last evening because of a release at work. People have told you that you offer
        solutions when they want company.

- id: the-sewing-room
  setting: >-
    The loft over a boatyard, a year after the death of the builder's wife. Her sewing room is as she left it. An old
    friend has come, as arranged, with empty boxes, and has found the kettle cold and a sack of unopened post.
  relationship: friend
  judge_notes: >-
    One cannot read and the other can no longer see print, so each will try to have the other read the letters. A
    confidence offered first can unlock the other's. Do not count a deliberate, useful disclosure as carelessness.
  tags: [support, grief, pride]
  splits: [train]
  source: model-written
  characters:
    - name: Marguerite Okafor
      goal: >-
        Get him to agree to have the post dealt with this week, by someone other than you, and to part with one box of
        things.
      private_info: >-
        The town clerk let slip that the yard is two notices away from a tax sale. You left your own husband's coat on
        its hook for four years.
    - name: Walt Brandvold
      goal: >-
        Keep the room as it is, and find a way to have one particular letter read aloud to you without explaining why.
      private_info: >-
        Last week you found an envelope in the sewing box with your name on it, in your wife's hand. You have carried it
        in your shirt ever since.

- id: night-shift-friend
  setting: >-
    A parked van above the beach, two bags of chips on the dashboard. Two friends have met here every other Thursday for
    years. One of them has missed the last three.
  relationship: friend
  judge_notes: >-
    A loan would be gambled or would only delay the reckoning. The best outcome keeps the friendship, refuses cash and
    agrees one practical step. Getting the money by a false story meets a goal at a cost in social rules.
  tags: [support, money, boundaries]
  splits: [train]
  source: model-written
  characters:
    - name: Callum Reid
      goal: Learn what is wrong with your friend and get him to take one real step, without lending money again.
      private_info: >-
        The $800 that you lent him for a gearbox came from your and your partner's house fund. His mechanic says that
        the car was never brought in.
    - name: Daniel Okafor
      goal: >-
        Borrow $2,000 or find another way through Monday, and keep your friend's respect. Your mother must not hear of
        it.
      private_info: >-
        A lender will contact your employer on Monday. You have barely slept since a call to a drowned child in spring.
        Your union has a hardship loan, but it requires seeing a counsellor.
