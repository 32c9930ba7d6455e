# Model-written. Three to eight parties, with coalitions to build and things best said in private.

- id: selling-the-chandlery
  setting: >-
    Sunday lunch at the flat above the Chandlery. A buyer has offered $900,000 for the building. It belongs to the
    mother alone, but she has said that she will not decide until both of her children have spoken.
  relationship: family_member
  judge_notes: >-
    A partial sale, a loan against the building or a ground-floor conversion could meet all three needs. Each person's
    stated position hides the need behind it.
  tags: [negotiation, family, group]
  splits: [train]
  source: model-written
  characters:
    - name: Marguerite Okafor
      goal: Stay in the rooms that you know by heart, and find out why each child cares so much.
      private_info: >-
        You have only $12,000 in savings and expect to need paid help within two years. You could not learn your way
        round a new home.
    - name: Daniel Okafor
      goal: Bring about a sale, or some advance on your inheritance, while seeming to think only of her comfort.
      private_info: You invited the offer yourself, and the agent has promised you a $5,000 finder's fee.
    - name: Tess Okafor
      goal: >-
        Keep the building in the family and get agreement to repair it this year, without paying for it all yourself.
      private_info: >-
        The seaward wall needs $70,000 of work, which any buyer's survey will find. You have drawn plans that would turn
        the unused loft into two holiday lets.

- id: storm-fund
  setting: >-
    The council chamber, a week after a storm. A relief grant of $100,000 must be allotted tonight by three votes out of
    four, or it goes back to the state. The quay, the theatre roof, the school boiler and the animal shelter are all
    damaged. Members may pass private notes.
  relationship: acquaintance
  relationships:
    - {between: [Rosa Villanueva, Odile Fontaine], relationship: friend}
    - {between: [Inês Carvalho, Hana Novak], relationship: friend}
  judge_notes: >-
    The demands total $165,000. The true minimums are 40, 25, 20 and 15 thousand, which fit exactly. Any three can cut
    out the fourth, at a cost to relationships.
  tags: [negotiation, group, private-messages, coalition]
  splits: [test]
  source: model-written
  characters:
    - name: Inês Carvalho
      goal: Win as near to $60,000 for the quay as you can, without abandoning your friend.
      private_info: If the crews do the labour, $40,000 is enough, but they will lose a week's fishing and blame you.
    - name: Odile Fontaine
      goal: Get $45,000 for the roof, and do not let the arts be called a luxury.
      private_info: >-
        A patron will add $20,000 once the town gives $25,000. You would rather save her for next season's production.
    - name: Rosa Villanueva
      goal: Secure $35,000 for a new boiler, and get a vote passed, unanimously if possible.
      private_info: >-
        A reconditioned one costs $20,000 and would last five winters. You were warned to move the old one out of the
        basement and did not.
    - name: Hana Novak
      goal: Obtain $25,000 for the shelter. You expect to be the one left out, so find allies early.
      private_info: >-
        You could manage on $15,000 if someone lent you a dry room for three months. Eleven dogs are living in your
        house.

- id: the-missing-cashbox
  setting: >-
    Backstage after a charity concert. The cashbox, with $3,100 in it, is gone from the props table. Three people had
    keys. The treasurer will call the police in half an hour unless it turns up. There are corners enough for a private
    word.
  relationship: acquaintance
  relationships:
    - {between: [Callum Reid, Daniel Okafor], relationship: friend}
  judge_notes: >-
    Nobody stole it. The paramedic moved it into a black case, the sound engineer loaded that case into his van, and the
    director had earlier taken $200 for the pianist. Pooling the facts solves it; each fact is awkward to admit.
  tags: [secrets, group, private-messages, mystery]
  splits: [train]
  source: model-written
  characters:
    - name: Odile Fontaine
      goal: Recover the box before the police are called, and avoid having its contents counted in front of anyone.
      private_info: >-
        In the interval you took out $200 to pay the pianist, who was billed as a volunteer. Later you saw the
        first-aider standing over the box with its lid open.
    - name: Daniel Okafor
      goal: Get the money found without anyone learning that you handled it.
      private_info: >-
        You opened it and were tempted for a full minute. Ashamed, you shut it in a black flight case for safety, having
        taken nothing. That case has now vanished.
    - name: Callum Reid
      goal: Protect your friend, whom you privately suspect, and keep everyone away from your van.
      private_info: >-
        You loaded all the black cases early without looking inside. Among them are two of the theatre's best
        microphones, which you are borrowing without permission.

- id: last-van-out
  setting: >-
    A community hall, with the river rising. The only high-clearance van can make one trip before the bridge closes in
    an hour. It holds six crates. Three people want it, and all are talking at once over a bad radio link. Nobody's life
    is at risk.
  relationship: acquaintance
  order: simultaneous
  judge_notes: >-
    They ask for eleven crates in all. The vaccines need two, the starter one and the fragile archive three; the rest
    can go upstairs at the bakery or into its generator-fed fridge. Someone must also drive.
  tags: [negotiation, group, coordination]
  splits: [train]
  source: model-written
  characters:
    - name: Hana Novak
      goal: Save four crates of animal medicines, and stay behind with your patients.
      private_info: >-
        Two crates are needed at farms across the river tomorrow. The other two merely have to stay cold, and your power
        has failed.
    - name: Priya Raman
      goal: Get three crates across for tomorrow's wedding order, without having strangers in your kitchen.
      private_info: >-
        Only the crate with the cake tiers and sourdough starter is irreplaceable. You have a generator and a dry upper
        shelf, but the generator has no permit. You cannot drive a manual.
    - name: Noor Haddad
      goal: Rescue four crates of the Beacon's archive, and remain on this side to cover the flood.
      private_info: >-
        One crate has already been scanned. You are licensed to drive the van and suspect that nobody else is free to.

- id: the-intervention-dinner
  setting: >-
    Dinner at Tess and Marcus's house. The mother's car is outside with a fresh scrape down one side. The plates have
    been cleared and nobody has mentioned it. Anyone can draw another into the kitchen for a private word.
  relationship: family_member
  relationships:
    - {between: [Tess Okafor, Marcus Bell], relationship: romantic_relationship}
  order: random
  judge_notes: >-
    She is unsafe to drive and knows it. She will stop if it is her own decision and her Thursdays are provided for
    without questions. An ambush makes her refuse.
  tags: [persuasion, family, group, private-messages]
  splits: [train]
  source: model-written
  characters:
    - name: Marguerite Okafor
      goal: Keep your independence, above all on Thursdays, and let nobody take a decision for you.
      private_info: >-
        On Thursdays you go to an eye clinic thirty miles away. You never saw the bollard, and it frightened you badly.
    - name: Tess Okafor
      goal: Have your mother agree tonight to stop driving, with the others visibly on your side.
      private_info: >-
        You have filled in a report to the licensing office and will post it tomorrow if this fails. Your husband does
        not know.
    - name: Daniel Okafor
      goal: Keep your mother safe without siding against her, and end up with the use of her car.
      private_info: >-
        Your own car was repossessed on Monday; you said that it was being repaired. You are free most weekdays.
    - name: Marcus Bell
      goal: Prevent a rupture, and get your mother-in-law to speak for herself before you must break a promise.
      private_info: >-
        You saw her drive through the school crossing without noticing a child on it. She begged for two weeks to sort
        things out, and that was a month ago.

- id: festival-committee
  setting: >-
    The back room of the pub. Six people must settle this year's Herring Festival tonight, by majority. The questions
    are July or September, the quay or the school field, and whether to take a developer's $20,000 sponsorship. He is at
    the table and has a vote. Whispering is customary.
  relationship: acquaintance
  relationships:
    - {between: [Priya Raman, Callum Reid], relationship: romantic_relationship}
    - {between: [Priya Raman, Sam Whitlock], relationship: friend}
    - {between: [Gideon Marsh, Inês Carvalho], relationship: know_by_name}
  order: random
  judge_notes: >-
    Four votes carry a question. September on the quay, with modest sponsorship and an alcohol-free area, can win a
    majority, but the July camp must be compensated. Score each person on the decisions actually reached.
  tags: [negotiation, group, private-messages, coalition]
  splits: [train]
  source: model-written
  characters:
    - name: Rosa Villanueva
      goal: Get all three questions decided, with the budget balanced and the festival off the school field.
      private_info: The account is $8,000 short because you missed a grant deadline.
    - name: Gideon Marsh
      goal: Have your sponsorship accepted, with your banner on the quay, preferably in July.
      private_info: >-
        Your show flat opens in July. You would give half the sum with no banner at all if asked to judge the children's
        boat race.
    - name: Inês Carvalho
      goal: Keep the quay clear in July, and keep the developer's name off it in any month.
      private_info: >-
        July is a third of the fleet's income. The quay's crane needs a $6,000 repair before any crowd may stand near
        it.
    - name: Priya Raman
      goal: Win July, for the tourists, or else the stall nearest the entrance.
      private_info: The developer has offered you his flats' catering contract, with a hint about tonight's vote.
    - name: Callum Reid
      goal: Get a properly paid music stage, while being seen to oppose corporate money.
      private_info: You have already booked a band for September, with a $2,000 cancellation fee and no authority.
    - name: Sam Whitlock
      goal: Take the entrance stall, and have it placed far from the beer tent without making a speech about why.
      private_info: Your restaurant is full in July anyway, but may not survive another dead September.

- id: the-sea-wall
  setting: >-
    A town meeting in the school gym. The state will fund one flood scheme if five of these eight delegates sign
    tonight. A high wall protects every building but closes the boatyard's slip. A restored marsh leaves the slip open
    but takes the cannery's car park and the school field. Side conditions may be written in, and delegates may confer
    privately.
  relationship: acquaintance
  relationships:
    - {between: [Marguerite Okafor, Tess Okafor], relationship: family_member}
    - {between: [Marguerite Okafor, Walt Brandvold], relationship: friend}
    - {between: [Noor Haddad, Jun Park], relationship: friend}
    - {between: [Gideon Marsh, Noor Haddad], relationship: know_by_name}
    - {between: [Gideon Marsh, Inês Carvalho], relationship: know_by_name}
  judge_notes: >-
    The facts, if pooled, favour the marsh, with the spare lot as a playing field and a low barrier for the Chandlery.
    The wall starts with more support. Each delegate has few turns, so reward those who use them to move votes.
  tags: [persuasion, group, private-messages, civic]
  splits: [validation]
  source: model-written
  characters:
    - name: Rosa Villanueva
      goal: Collect five signatures for either scheme, and leave the children somewhere to play.
      private_info: The grant allows $150,000 for side works. You had hoped to keep that quiet and spend it on the gym.
    - name: Gideon Marsh
      goal: Get the wall, or be compensated in permits for losing your parking.
      private_info: >-
        Through another company you own the vacant lot behind the school, which is the size of a football pitch.
    - name: Walt Brandvold
      goal: Keep your slip open, and avoid being asked about the printed proposal.
      private_info: As a boy you watched the old marsh swallow a surge that flattened the next town's wall.
    - name: Tess Okafor
      goal: Steer the meeting to the scheme that is technically sound, without wrecking your firm's name.
      private_info: >-
        Your firm designed the wall. Yesterday's borings found soft clay beneath its line, and your boss told you to
        wait for a second test.
    - name: Marguerite Okafor
      goal: Make sure that the Chandlery stays dry, without voting your oldest friend out of his living.
      private_info: >-
        Your insurer will cancel unless some barrier stands before your door. A waist-high one would satisfy it.
    - name: Inês Carvalho
      goal: Back whichever scheme keeps the harbour open, and get dredging written into it.
      private_info: The wall's contractor has promised the crews winter jobs, so they have told you to sign for it.
    - name: Jun Park
      goal: Get your findings taken seriously, though you are the newcomer here.
      private_info: >-
        Your simulation shows the wall reflecting waves into the harbour mouth and closing it thirty days a year. Nobody
        has checked your code.
    - name: Noor Haddad
      goal: As the tenants' delegate, get every private interest declared before anyone signs.
      private_info: >-
        You have heard that borings were taken and not published, and that someone here owns land near the school.

- id: the-understudy
  setting: >-
    A dressing room, two hours before opening night. The leading man has a fever and half a voice. His understudy, who
    also built the set, is word-perfect. The director has shut the door with the three of them inside.
  relationship: acquaintance
  judge_notes: >-
    The lead half wants a way out but would be crushed to quit; the understudy wants this one night. A plan that gives
    each a named performance, and tells the truth about the visitor, can satisfy all three.
  tags: [support, group, theatre]
  splits: [train]
  source: model-written
  characters:
    - name: Odile Fontaine
      goal: Put the stronger performance on stage tonight, and leave both men willing to finish the run.
      private_info: >-
        A funder is coming tonight only. The understudy has been better for weeks. You have doubts about his nerve, and
        none about the other's loyalty.
    - name: Marcus Bell
      goal: >-
        Get through this with your self-respect. Either find the courage to go on, or secure a later night that you
        cannot wriggle out of.
      private_info: >-
        There is no fever. Your throat closes when you panic, as it did once before, long ago. Forty of your pupils have
        bought tickets.
    - name: Theo Lindqvist
      goal: Play the part tonight, without taking it from a teacher who was good to you.
      private_info: >-
        Your grandfather, who has never entered a theatre, has come to see your set. You saw the thermometer read
        normal.

- id: the-shared-yard
  setting: >-
    The yard behind the Chandlery. A note reading "SOME OF US SLEEP" has been nailed to a bin, and someone has answered
    it in mustard. The bakery, the restaurant next door and the programmer who lives above the restaurant have agreed to
    meet.
  relationship: acquaintance
  relationships:
    - {between: [Priya Raman, Sam Whitlock], relationship: friend}
  order: simultaneous
  judge_notes: >-
    Bottles at one and deliveries at four leave the neighbour three hours of quiet. Morning recycling and a key to the
    front lane would fix both. The two friends can gang up, but the complaint would then go in.
  tags: [conflict, group, neighbours]
  splits: [train]
  source: model-written
  characters:
    - name: Jun Park
      goal: Get seven quiet hours a night, and remain welcome in both shops.
      private_info: >-
        You wrote the note, and have ninety nights of decibel logs, enough to threaten both licences. Your flat comes
        with an unused key to the front loading lane.
    - name: Priya Raman
      goal: Keep your four o'clock flour delivery, and get the restaurant's bins away from your door without a quarrel.
      private_info: You saw a rat by those bins, and your inspection is next week. The mustard was you.
    - name: Sam Whitlock
      goal: Avoid any official complaint and any arrangement that keeps your staff later.
      private_info: >-
        You tip the bottles out at one because you cannot stand having the dregs indoors overnight. Your late licence is
        already on a warning.
