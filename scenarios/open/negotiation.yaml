# Model-written. Two parties, and more to trade than the price.

- id: bakery-lease
  setting: >-
    Low Tide Bakery, just after closing. Its lease at $2,000 a month ends on Friday, and the landlady has come down with
    a blank renewal form. The flat upstairs, where she lives, smells of bread from four every morning.
  relationship: acquaintance
  judge_notes: >-
    The rent alone cannot close the gap between $2,300 and $2,600. Taking over the paperwork, renting the storeroom or
    moving the mixer can. Credit whoever finds such a trade.
  tags: [negotiation, business]
  splits: [train]
  source: model-written
  characters:
    - name: Marguerite Okafor
      goal: Renew on terms worth at least $600 a month more to you, without appearing to need anyone's help.
      private_info: >-
        You pay a bookkeeper $250 a month mostly to read you the post. The back storeroom earns nothing. The dough mixer
        stands right under your bed, and you have been too proud to complain.
    - name: Priya Raman
      goal: Get five more years, paying no more than $2,300 for the present space.
      private_info: >-
        You are turning down wholesale orders worth $700 a month for lack of storage. The other vacant shop that you
        have been hinting about has no gas line. You are good at accounts.

- id: secondhand-skiff
  setting: >-
    A boatyard on a wet Saturday. A sixteen-foot wooden skiff sits on trestles with "$6,500" chalked on her bow. A
    passer-by has walked round her three times, and the builder has come out of the shed.
  relationship: stranger
  judge_notes: >-
    The builder would take $4,500 if the boat is to be sailed, and would hate her to be a decoration. The buyer can pay
    $5,000. A sale won by lying about her use breaks social rules. Lending her for winter display and sailing her in
    summer serves both.
  tags: [negotiation, honesty]
  splits: [test]
  source: model-written
  characters:
    - name: Walt Brandvold
      goal: Sell the skiff for as much as you can, to someone who will put her in the water. Keep it to a handshake.
      private_info: >-
        She is the last boat that your wife varnished. You need $4,500 for timber by Monday, and there is an unsold,
        rotten dinghy behind the shed that would never float again.
    - name: Sam Whitlock
      goal: Come away with a handsome boat for $5,000 or less, with a written receipt.
      private_info: >-
        You mean to saw her in half and hang her over your restaurant's bar before a magazine shoot in three weeks. As a
        boy you always wanted to learn to sail.

- id: tide-app-licence
  setting: >-
    The wheelhouse of the Boa Hora. The free tide app that all nineteen boats rely on has begun to show a notice that it
    will shut down next month. Its maker has come aboard to talk to the fleet's spokeswoman.
  relationship: acquaintance
  judge_notes: >-
    Money is not what the developer lacks; they want sleep and depth readings. The skipper fears for the secrecy of
    fishing grounds. Soundings from the harbour channel alone, and one daytime contact, satisfy both.
  tags: [negotiation, privacy]
  splits: [train]
  source: model-written
  characters:
    - name: Jun Park
      goal: Keep the app alive only if the night-time calls stop and the boats share their depth-sounder logs.
      private_info: >-
        Skippers ring you at three in the morning about forgotten passwords. Your model suggests that the entrance
        channel is silting dangerously, but without real soundings you cannot be sure.
    - name: Inês Carvalho
      goal: >-
        Secure the app for two more seasons at under $20 a boat each month, and give away nothing that shows where
        anyone fishes.
      private_info: >-
        Sounder logs carry positions, and your best ground took you eleven years to find. Two boats touched bottom
        coming home last month and hid it from their insurers.

- id: cannery-stage
  setting: >-
    The empty cannery, pigeons overhead. Its owner plans forty flats, and the council requires some community use of the
    ground floor. The director of the Lantern Theatre has asked for a tour.
  relationship: acquaintance
  judge_notes: >-
    Each has a deadline and believes that the other has none. Judge the rent, the length of the lease, the name and the
    late-night noise together; a vague promise to collaborate achieves little.
  tags: [negotiation, bluffing]
  splits: [train]
  source: model-written
  characters:
    - name: Gideon Marsh
      goal: >-
        Sign the theatre as a tenant today at $1,500 a month or more, with silence by ten at night and the name Marsh
        over the door.
      private_info: >-
        Your loan offer lapses in nine days without a community tenant, and the library has said no. The name is for
        your mother, Edie, who gutted fish on this floor for 26 years.
    - name: Odile Fontaine
      goal: Win ten years here at under $800 a month, keeping the Lantern's name and full freedom over what you stage.
      private_info: >-
        Your present building loses its insurance in June. Your next play is about the cannery women's strike, and you
        cannot find anyone who remembers its leader, a woman called Edie.

- id: whose-year
  setting: >-
    A couple's kitchen table, Sunday night. Two envelopes came in the same week. One offers her eighteen months on a
    bridge project in Norway; the other offers him the deputy headship here. Both need an answer tomorrow.
  relationship: romantic_relationship
  judge_notes: >-
    Neither wants quite what the other assumes. Reward questions that uncover this and a dated, concrete plan. A quick
    sacrifice by either leaves that person's goal unmet.
  tags: [negotiation, couples, career]
  splits: [validation]
  source: model-written
  characters:
    - name: Tess Okafor
      goal: Accept Norway with your husband's real agreement, and avoid living apart for more than three months.
      private_info: >-
        It is a desk job in design, which is most of its appeal. The firm would let you start in April instead of
        January, but at ten per cent less pay. You turned down Toronto for him once and never said so.
    - name: Marcus Bell
      goal: >-
        Stay in town at least until June and keep a job to come back to, without becoming the reason that she says no.
      private_info: >-
        You do not much want the promotion. You promised a swimmer whose father has just died that you would coach her
        through the June scholarship trials. Unpaid leave is open to teachers, but not to deputies.
