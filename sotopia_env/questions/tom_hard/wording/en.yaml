# An entry lists its wordings with | between them. A wording may have parts, with / between them, which the scene
# tells apart by their order. $a is the person that the sentence or the scene is about; the scene fills the other slots.
# Nothing under by_split may occur in two splits. To keep the shortcuts at chance, the parts of one wording must not
# differ in a word that only one of the scene's options has.
joins: {space: " ", comma: ", ", conjunction: " and "}

common:
  # Fragments
  thinks: $a thinks
  place: the $x
  is_in: the $thing is in the $x
  parcel_holds: it holds $x
  won: $x has won
  undecided: the game is still going on
  # The truth kept with an item, which is never part of its story or question
  state_belief: $a thinks $chain the $thing is in the $x.
  state_knows: $b knows where the $thing is.
  state_ignorant: $b does not know where the $thing is.
  state_known_to_know: $a thinks $b knows where the $thing is.
  state_secretly_knows: $b knows where the $thing is, and $a is not aware of that.
  state_want: $a would most like $x.
  state_expects: $a expects to find $x.
  state_holds: $a thinks the $place holds $x.
  state_wish: $a thinks $b wants $x.
  state_feeling: $a thinks $clause, and feels $feeling.
  state_rule: $b knows that the $x must stay shut.
  state_deceit: $b says one place and believes another.
  state_implicature: $a likes the offer. / $a cannot use the offer. / $a is unsure of the offer.
  state_irony: $a knows the work is good. / $a knows the work is bad. / $a wrongly trusts the work.
  state_white_lie: $a likes the $work and is being frank. / $a dislikes the $work and pities $b. /
    $a dislikes the $work and needs $b.
  state_hint: $a thinks it would help to $request.
  goal_find: $a wants to find the $thing.
  goal_keep: $a wants the $thing to be in the $x.
  goal_eat: $a wants to have $x.
  goal_win: $a wants $x to win.
  goal_blame: $a wants an apology from $x. / $a wants to say thanks to $x. / $a wants to say sorry to $x.
  goal_send: $a wants to send $x.
  goal_disobey: $b wants to open the $x despite the rule.
  goal_mislead: $b wants to mislead $a.
  goal_implicature: $a wants to accept. / $a wants to refuse. / $a wants to wait.
  goal_irony: $a wants to reward good work. / $a wants to mock bad work. / $a wants to praise it on trust.
  goal_white_lie: $a wants to tell $b the truth. / $a wants to keep $b happy. / $a wants a favour from $b.
  goal_hint: $a wants $b to $request.

by_split:
  # People and things
  names:
    train: Ana | Ben | Cara | Dan | Eva | Finn | Gus | Hana | Ivan | Jack | Kate | Leo | Mia | Nick | Omar | Paul |
      Rosa | Sam | Tom | Uma | Vera | Zoe | Amy | Bob | Emma | Joe | Lily | Max | Raj | Sara
    validation: Adam | Beth | Carl | Dina | Eric | Fay | Hugo | Iris | Ken | Lucy | Nina | Ted
    test: Alice | Bruno | Chloe | David | Ella | Fred | Grace | Henry | Julia | Luke | Maya | Noah
  rooms:
    train: kitchen | office | classroom | garage | hall | bedroom | shop | studio
    validation: attic | library | barn
    test: cellar | workshop | lounge
  things:
    train: key | ball | coin | ring | book | pen | phone | ticket | spoon | letter | sock | card | toy | comb
    validation: stamp | whistle | ribbon | medal | photo
    test: watch | glove | marble | badge | crayon
  places:
    train: box | bag | drawer | cupboard | pot | chest | desk | backpack | tin | closet
    validation: locker | barrel | purse | cabinet | carton
    test: suitcase | crate | safe | sack | trunk
  parcels:
    train: box | bag | tin | package
    validation: carton | tub
    test: crate | sack
  treats:
    train: cake | grapes | nuts | cheese | candy | bread | apples | cookies | popcorn | plums | chips | pie
    validation: pears | toffee | muffins | olives | crackers
    test: cherries | chocolate | peaches | waffles | figs
  belongings:
    train: bike | kite | fence | chair | tent | boat
    validation: sled | bench
    test: gate | guitar
  games:
    train: chess | tennis | cards | golf
    validation: darts | squash
    test: badminton | checkers
  works:
    train: poem | drawing | song | story | scarf | painting | hat | vase
    validation: sketch | necklace | essay
    test: statue | sweater | film

  # Coming and going
  gather:
    train: $people are in the $room. | $people meet in the $room. | $people sit in the $room. |
      $people are together in the $room. | $people walk into the $room.
    validation: $people stand in the $room. | $people get together in the $room.
    test: $people gather in the $room. | $people are chatting in the $room.
  leave:
    train: $a leaves. | $a goes out. | $a leaves the room. | $a goes home. | $a walks away. | $a steps out for a walk. |
      $a heads off to work. | Then $a is called away.
    validation: $a goes off to lunch. | $a walks out of the building.
    test: $a leaves to catch a bus. | $a goes away on an errand.
  stay:
    train: $a stays. | $a stays in the room. | $a remains there. | $a does not leave. | $a waits right there. |
      $a sits down and stays put.
    validation: $a remains in the room. | $a does not go anywhere.
    test: $a stays behind. | $a is still in the room.
  come_back:
    train: $a comes back. | $a returns to the room. | $a walks back in. | Then $a enters again.
    validation: $a comes in again. | $a shows up in the room once more.
    test: $a steps back inside. | $a is soon back in the room.
  leave_alone:
    train: Everyone leaves except $a. | All except $a go home. | The others go out, and $a is left alone. |
      Only $a stays, and the rest walk away.
    validation: Everyone goes off to lunch, other than $a. | They all walk out, except $a.
    test: Apart from $a, they all go away. | $a alone stays behind while the others leave.
  spy:
    train: $a goes out but secretly watches through the window. | $a leaves but, unseen, keeps watching from outside. |
      $a steps out, then spies on the room without being noticed. |
      $a pretends to go home but watches on a hidden camera.
    validation: $a walks out but secretly looks on through the keyhole. |
      $a seems to go, but hides and watches unnoticed.
    test: $a leaves, then secretly watches through a crack in the door. |
      $a goes outside and keeps peeking in, and nobody notices.
  stop_spying:
    train: $a stops watching and walks away. | $a stops spying and goes home. | $a quits watching and leaves for good.
    validation: $a gives up watching and goes off. | $a gets bored of watching and wanders off.
    test: $a has watched enough and goes away. | $a turns away and sees nothing more.
  convince:
    train: $a privately convinces $b that $clause. | $a tells only $b that $clause, and $b believes it. |
      $b hears from $a in private that $clause, and believes it. | In a private call, $a persuades $b that $clause. |
      $a texts $b that $clause, and $b trusts this.
    validation: $a whispers to $b alone that $clause, and is believed. |
      $b believes a private note from $a saying that $clause.
    test: $a takes $b aside and says that $clause, which $b believes. |
      After a private talk with $a, $b is sure that $clause.

  # Belief
  put:
    train: $a puts the $thing in the $x. | $a places the $thing in the $x. | $a drops the $thing into the $x. |
      $a shuts the $thing in the $x. | The $thing is put in the $x by $a.
    validation: $a stores the $thing in the $x. | $a sets the $thing inside the $x.
    test: $a packs the $thing in the $x. | $a lays the $thing inside the $x.
  move:
    train: $a moves the $thing to the $x. | Then $a puts the $thing in the $x. | $a shifts the $thing to the $x. |
      $a takes the $thing out and puts it in the $x. | The $thing is moved to the $x by $a.
    validation: $a transfers the $thing to the $x. | Next, $a stores the $thing in the $x.
    test: $a switches the $thing over to the $x. | After that, $a moves the $thing into the $x.
  last_saw:
    train: $a last saw the $thing in the $x. | When $a last looked, the $thing was in the $x. |
      $a remembers the $thing being in the $x. | The $thing was in the $x when $a last checked.
    validation: $a most recently saw the $thing in the $x. | $a recalls seeing the $thing in the $x.
    test: The last time $a saw the $thing, it was in the $x. | $a last noticed the $thing inside the $x.
  really:
    train: The $thing is now in the $x, but nobody has been told. | Nobody has checked today, but it is in the $x. |
      They have heard nothing since, and it is now in the $x.
    validation: No one has had news since, and it now lies in the $x. | Today it is in the $x, though no one has looked.
    test: Right now it is in the $x, but none of them has been told. | It sits in the $x today, and nobody has checked.
  need:
    train: Later, $a needs the $thing. | Now $a wants the $thing. | $a will need the $thing soon. |
      Soon $a has to get the $thing.
    validation: Afterwards, $a wants to use the $thing. | $a now has a use for the $thing.
    test: That evening, $a needs the $thing. | $a would now like to have the $thing.
  ask_belief:
    train: Where does $a think $chain the $thing is? | Where does $a believe $chain the $thing is? |
      $a thinks $chain the $thing is where? | In which place does $a think $chain the $thing is now?
    validation: Where does $a suppose $chain the $thing is? | In what place does $a believe $chain the $thing is?
    test: Where does $a assume $chain the $thing is? | Which place does $a think $chain the $thing is in?
  decide_look:
    train: Where will $a look first? | Where will $a go to get the $thing? | Which place will $a open first?
    validation: Where will $a search first? | Which place will $a head for?
    test: Which place will $a try first? | Where will $a check for the $thing first?
  decide_bet:
    train: $a must bet on where $chain the $thing is. Which place will $a pick? |
      $a wins a prize for guessing where $chain the $thing is. What will $a guess?
    validation: $a gets a point for naming where $chain the $thing is. What will $a name?
    test: To win a game, $a must point to where $chain the $thing is. Where will $a point?

  # Knowledge
  put_alone:
    train: While alone, $a puts the $thing in the $x. | $a hides the $thing in the $x, and nobody sees. |
      With no one around, $a places the $thing in the $x. | $a secretly drops the $thing into the $x.
    validation: Unseen by anyone, $a stores the $thing in the $x. | $a, all alone, sets the $thing inside the $x.
    test: When nobody is near, $a packs the $thing in the $x. | In secret, $a lays the $thing inside the $x.
  chat:
    train: $a talks to $b only about the weather. | $a tells $b a joke and nothing else. |
      $b hears only a hello from $a. | $a calls $b but does not mention the $thing.
    validation: $a chats with $b about nothing but music. | $b gets only a wave from $a.
    test: $a speaks with $b, but only about sport. | $b meets $a, who says nothing about the $thing.
  ask_knows:
    train: Who, besides $a, knows where the $thing is? | Which of them knows where $a put the $thing? |
      Who has learned where $a left the $thing?
    validation: Other than $a, who is aware of where the $thing is?
    test: Apart from $a, who knows the place of the $thing?
  decide_knows:
    train: You need the $thing and cannot reach $a. Whom should you ask? |
      $a is busy. Who is the best one to send for the $thing?
    validation: A guest wants the $thing while $a is out. Who is worth asking?
    test: $a is asleep and you must find the $thing. Whom do you call?
  ask_ignorant:
    train: Who does not know where the $thing is? | Who has no idea where $a put the $thing? |
      Which of them has not learned where the $thing is?
    validation: Who is not aware of where the $thing is?
    test: Which person cannot say where the $thing is?
  decide_ignorant:
    train: $a wants everyone to know where the $thing is. Whom must $a still tell? |
      They will all need the $thing. Who needs a note from $a about its place?
    validation: $a will message anyone who could not find the $thing. Who gets a message?
    test: Each of them must be able to find the $thing. Whom should $a call?
  ask_known_to_know:
    train: Who else does $a think knows where the $thing is? | As far as $a knows, who saw where the $thing went?
    validation: Who does $a believe saw the $thing being put away?
    test: In $a's mind, who else knows the place of the $thing?
  decide_known_to_know:
    train: $a wants the place kept secret. Whom will $a ask to keep quiet? |
      $a forgets where the $thing is. Whom will $a ask?
    validation: $a cannot recall the place and wants a reminder. Whom will $a turn to?
    test: $a wants the $thing fetched without saying where it is. Whom will $a send?
  ask_secretly_knows:
    train: Who knows where the $thing is without $a realising it? |
      Who saw where the $thing went, though $a thinks they did not?
    validation: Who is aware of where the $thing is, unknown to $a?
    test: Who knows the place of the $thing, although $a would not guess so?
  decide_secretly_knows:
    train: You want to surprise $a with someone who can find the $thing. Whom do you pick? |
      You need a helper who can find the $thing and whom $a would not suspect. Whom do you ask?
    validation: For a trick, you need someone who can fetch the $thing to $a's surprise. Whom do you choose?
    test: You want to amaze $a by having someone go straight to the $thing. Whom do you send?

  # Desire
  snack:
    train: $a and $b are getting a snack. | $a and $b stop for some food. | $a and $b go to a food stall.
    validation: $a and $b visit a snack bar. | $a and $b look for something to eat.
    test: $a and $b are at the market. | $a and $b take a break to eat.
  taste:  # a wish / its lack / somebody else's wish
    train: $a is hungry for $x. / $a is tired of $x. / $b is hungry for $x. |
      $a loves $x. / $a does not like $x. / $b loves $x. |
      $a has been dreaming of $x. / $a used to like $x, but not now. / $b has been dreaming of $x. |
      $a hopes there will be $x. / $a hopes to avoid $x. / $b hopes there will be $x. |
      $a really enjoys $x. / $a never enjoys $x. / $b really enjoys $x.
    validation: $a is longing for $x. / $a has had enough of $x. / $b is longing for $x. |
      $a is very fond of $x. / $a is not fond of $x. / $b is very fond of $x.
    test: $a is craving $x. / $a is sick of $x. / $b is craving $x. |
      $a is in the mood for $x. / $a is in no mood for $x. / $b is in the mood for $x.
  choice:  # a wish that is not met / taken without a wish / got for somebody else
    train: $a asks for $x, but the shop has run out. / $a takes $x only to be polite. / $a buys $x only for $b. |
      $a looks everywhere for $x, with no luck. / $a accepts $x with a frown. / $a carries $x that $b asked for. |
      $a is sad to find no $x left. / $a settles for $x, with a sigh. / $a picks up $x as a favour to $b. |
      $a tries to buy $x but cannot pay. / $a is handed $x by mistake. / $a orders $x because $b wants some.
    validation: $a queues for $x, but is too late. / $a eats free $x without any joy. / $a fetches $x on $b's orders. |
      $a begs for $x and gets none. / $a is stuck with $x. / $a pays for $x meant for $b.
    test: $a hunts for $x and finds none. / $a puts up with $x. / $a gets $x just to please $b. |
      $a would buy $x, but the price is too high. / $a unwillingly takes $x. / $a chooses $x as a gift for $b.
  stock:
    train: $a puts $x in the $place. | $a leaves $x in the $place. | $a shuts $x in the $place.
    validation: $a stores $x in the $place. | $a sets $x inside the $place.
    test: $a packs $x in the $place. | $a tucks $x into the $place.
  swap:
    train: While $a is out, $b swaps the $x and the $y. | Without $a knowing, $b switches the $x and the $y. |
      $a leaves, and $b secretly swaps the $x with the $y.
    validation: Behind $a's back, $b exchanges the $x and the $y. | $a goes off, and $b makes the $x and $y trade places.
    test: Unseen by $a, $b swaps the $x for the $y. | When $a is away, $b switches the $x with the $y.
  fetch:
    train: Later, $a is hungry and goes straight to the $place. | Wanting a snack, $a hurries to the $place. |
      Then $a reaches for the $place to get a treat.
    validation: At snack time, $a runs to the $place. | Feeling hungry, $a heads for the $place.
    test: That evening, $a eagerly goes to the $place for a bite. | $a gets hungry and walks right to the $place.
  ask_want:
    train: What does $a want to eat? | Which food does $a want most? | What would $a most like to eat?
    validation: Which snack does $a wish to eat? | What is $a keen to eat?
    test: What does $a feel like eating? | Which food would $a prefer to eat?
  decide_want:
    train: $a may have any one of the three for free. Which will $a take? |
      You want to please $a. What should you bring?
    validation: A friend offers $a a free choice. What will $a pick?
    test: You can give $a one treat. Which should it be?
  wish:
    train: $a says, "I want $x." | $a asks for $x. | $a says, "I would like some $x." | $a announces a wish for $x.
    validation: $a calls out, "I feel like $x." | $a requests $x.
    test: $a declares, "I could do with $x." | $a talks about wanting $x.
  wish_again:
    train: $a says, "No, I want $x instead." | Then $a asks for $x instead. | $a says, "I have changed my mind to $x." |
      $a thinks again and says, "Make that $x."
    validation: $a calls out, "Actually, I prefer $x." | Next, $a requests $x instead.
    test: $a declares, "On second thought, $x." | After that, $a speaks of wanting $x instead.
  ask_wish:
    train: What does $a think $b wants? | What does $a believe $b would like? | As far as $a knows, what does $b want?
    validation: What does $a suppose $b wants?
    test: In $a's mind, what does $b want to eat?
  decide_wish:
    train: $a goes shopping to please $b. What will $a buy? | $a wants to treat $b. What will $a bring?
    validation: $a orders a snack for $b. What will $a order?
    test: $a decides to make $b happy. What will $a get?

  # Emotion
  unknown:
    train: Unknown to $a, $clause. | $a has not yet heard that $clause. | In fact $clause, but $a has not seen this. |
      $a is not yet aware that $clause.
    validation: Though $a does not know this yet, $clause. | So far, $a has no idea that $clause.
    test: The truth, which $a has not learned, is that $clause. | $a has yet to find out that $clause.
  liking:  # loved / hated / neither
    train: $a loves $x. / $a hates $x. / $a neither likes nor dislikes $x. |
      $a really likes $x. / $a cannot stand $x. / $a has no opinion on $x. |
      $a enjoys $x a lot. / $a dislikes $x a lot. / $a can take or leave $x.
    validation: $a is very fond of $x. / $a detests $x. / $a has no view about $x. |
      $a is mad about $x. / $a is put off by $x. / $a is neither for nor against $x.
    test: $a adores $x. / $a loathes $x. / $a does not care either way about $x. |
      $a is a big fan of $x. / $a is disgusted by $x. / $a has no feelings about $x.
  parcel:
    train: $a gets a closed gift box. | A wrapped present comes for $a. | $a has a gift that is still wrapped.
    validation: $a receives a sealed parcel. | There is an unopened present for $a.
    test: $a is holding an unopened gift. | A sealed package arrives for $a.
  ask_gift:
    train: How does $a feel before opening it? | How does $a feel about the gift now?
    validation: What is $a's mood before unwrapping it?
    test: What does $a feel while it is still closed?
  feelings_gift:
    train: pleased / disappointed / indifferent | happy / sad / neutral | excited / displeased / unmoved
    validation: delighted / dismayed / neither good nor bad
    test: glad / let down / nothing much
  actions_gift:
    train: smile / frown / shrug | cheer / groan / shrug calmly
    validation: grin widely / pull a face / barely react
    test: clap happily / sigh sadly / show little interest
  hope:
    train: $a badly wants $x to beat $y at $game. | $x plays $y at $game, and $a hopes $x wins. |
      $y plays $x at $game, and $a has bet on $x. | $a really hopes $y loses to $x at $game.
    validation: $a longs for $x to defeat $y at $game. | $y faces $x at $game, and $a is backing $x.
    test: $a is a big fan of $x, who faces $y at $game. | $a dearly wishes to see $y beaten by $x at $game.
  ask_contest:
    train: How does $a feel now? | How does $a feel about the game?
    validation: What is $a's mood now?
    test: What is $a feeling at this point?
  feelings_contest:
    train: happy / sad / nervous | pleased / disappointed / tense | joyful / upset / anxious
    validation: delighted / gloomy / jittery
    test: glad / unhappy / uncertain
  actions_contest:
    train: celebrate / sulk / keep waiting | cheer / cry / wait for news
    validation: throw a party / mourn the loss / keep hoping
    test: dance with joy / accept defeat / await the result
  neighbours:
    train: $a and $x are neighbours. | $a lives next to $x. | $x lives on $a's street.
    validation: $a and $x share a yard. | $x lives across the road from $a.
    test: $a's house is beside $x's. | $x has moved in next door to $a.
  deed:  # harm / a favour / a wrong done to the neighbour
    train: $x broke $a's $thing on purpose / $x fixed $a's $thing for free / $a's dog ruined $x's $thing |
      $x smashed $a's $thing for fun / $x kindly cleaned $a's $thing / $a's child broke $x's $thing |
      $x kicked $a's $thing to pieces / $x saved $a's $thing from a fire / $a's mistake wrecked $x's $thing
    validation: $x damaged $a's $thing out of spite / $x mended $a's $thing as a favour / $a's goat damaged $x's $thing |
      $x meanly scratched $a's $thing / $x rescued $a's $thing from a flood / $a's leaky pipe spoiled $x's $thing
    test: $x deliberately wrecked $a's $thing / $x spent hours repairing $a's $thing / $a's puppy chewed $x's $thing |
      $x destroyed $a's $thing as a prank / $x paid to repair $a's $thing / $a's carelessness ruined $x's $thing
  ask_blame:
    train: How does $a feel toward $x? | What does $a now feel about $x?
    validation: What is $a's feeling toward $x?
    test: When thinking of $x, how does $a feel?
  feelings_blame:
    train: angry / grateful / guilty | annoyed / thankful / sorry
    validation: cross / appreciative / ashamed
    test: furious / touched / apologetic
  actions_blame:
    train: complain / say thanks / say sorry | scold $x / thank $x / compensate $x
    validation: protest / show gratitude / apologise
    test: demand payment / send thanks / offer payment
  decide_next:
    train: What is $a most likely to do now? | What will $a probably do next?
    validation: How is $a likely to act?
    test: Which would $a most likely do?

  # Intention
  fill:
    train: $a fills the $place with $x. | $a puts $x in the empty $place. | $a loads the $place with $x.
    validation: $a stuffs the $place with $x. | $a places $x inside the empty $place.
    test: $a packs the $place with $x. | $a drops $x into the empty $place.
  refill:
    train: $a empties it and puts in $x. | $a replaces the contents with $x. | Then $a swaps what is inside for $x.
    validation: $a takes everything out and adds $x. | Next, $a exchanges the contents for $x.
    test: $a clears it out and packs $x instead. | After that, $a changes the contents to $x.
  send:
    train: Later, $a mails the closed $place without looking inside. | The next day, $a sends the $place off unopened. |
      $a later gives the $place to a friend, without opening it.
    validation: Afterwards, $a posts the $place without checking it. | That night, $a ships the $place, still shut.
    test: In the morning, $a delivers the $place without a look inside. | $a later sends the sealed $place to an aunt.
  ask_send:
    train: What does $a mean to give? | What does $a intend to send? | What is $a trying to send?
    validation: What does $a aim to send?
    test: What is $a's intended gift?
  decide_send:
    train: $a labels the $place. What will $a write? | $a adds a card that names the gift. What will it say?
    validation: $a lists the contents on a form. What will $a put?
    test: $a phones to say what is in the $place. What will $a say?
  forbid:
    train: $a says, "Do not open the $x." | $a then says that the $x must stay shut. |
      $a makes a new rule aloud, that nobody may open the $x.
    validation: $a announces that opening the $x is not allowed. | $a warns, "Keep the $x closed."
    test: $a declares, "Nobody may look in the $x." | $a asks aloud that the $x be left shut.
  all_open:
    train: Later, the other three each open the $x. | The next day, everyone but $a opens the $x. |
      That night, the others all open the $x, one by one.
    validation: Afterwards, each of the other three opens the $x. | By evening, all but $a have opened the $x.
    test: In the morning, the three others each look in the $x. | Over the week, everyone except $a opens the $x.
  ask_purpose:
    train: Who goes against $a's wish on purpose? | Who means to disobey $a? | Who breaks the rule knowingly?
    validation: Who disobeys $a deliberately?
    test: Who ignores $a's wish intentionally?
  decide_purpose:
    train: $a forgives honest mistakes. Whom should $a scold? | $a blames only those who knew better. Whom will $a blame?
    validation: $a wants to be fair. Whom should $a tell off?
    test: $a excuses anyone who meant no harm. Whom should $a ask to apologise?
  ask_around:
    train: $a asks for the $thing, which is now in the $x. | The $thing is now in the $x, and $a asks where it is. |
      $a asks around for the $thing. Today it is in the $x.
    validation: $a wants to be told where the $thing is. It now lies in the $x. |
      The $thing has ended up in the $x, and $a asks about it.
    test: Right now the $thing is in the $x. $a asks where to find it. |
      $a asks for help finding the $thing, which today sits in the $x.
  claim:
    train: $a last saw it in the $x, and says "the $y". | $a remembers it in the $x, and answers "the $y". |
      $a says "the $y", having last seen it in the $x. | $a thinks it is in the $x, and says "the $y".
    validation: $a recalls it being in the $x, and replies "the $y". | $a replies "the $y", believing it is in the $x.
    test: $a last noticed it in the $x, and names the $y. | $a, who is sure it is in the $x, points to the $y.
  ask_deceit:
    train: Who means to mislead $a? | Who is trying to fool $a? | Who intends to lie?
    validation: Who aims to deceive $a?
    test: Who is out to trick $a?
  decide_deceit:
    train: $a learns all this and forgives honest mistakes. Whom should $a scold? |
      $a finds all this out and wants only honest friends. Whom should $a drop?
    validation: $a hears the whole story and values honesty. Whom should $a confront?
    test: $a discovers all this and minds only dishonesty. Whom should $a ask to apologise?

  # Non-literal speech
  offers:  # the offer / taking it / turning it down / leaving it open
    train: Do you want some soup? / I am starving. / I just had a huge lunch. / It depends what kind it is. |
      Will you come to my party? / I would never miss it. / I have to work all that night. / I must check my diary first. |
      Shall we go for a run? / Let me grab my shoes. / I hurt my ankle today. / Ask me again in an hour. |
      Would you like some coffee? / That is just what I need. / Coffee makes me ill. / Give me a minute to think. |
      Do you want to see a film? / I will get my coat. / I am far too tired. / That depends on what is showing. |
      Do you want a ride home? / You are a life saver. / My own car is right outside. / Let me see if my bus is running. |
      Shall we go swimming? / I will race you there. / I am scared of water. / Let us see how the weather turns out. |
      Will you join our team? / Where do I sign? / I am already on another team. / I need to sleep on it. |
      Would you like a kitten? / I have always wanted one. / Cats make me sneeze. / I would have to ask my family. |
      Do you want to play cards? / You can deal first. / I have a train to catch. / I will see how I feel later. |
      Shall I help with those bags? / My arms would thank you. / They weigh almost nothing. / Let me test their weight first. |
      Do you want my old sofa? / When can I pick it up? / My flat is full already. / I would need to measure my room. |
      Will you come camping? / My bag is already packed. / I would rather eat sand. / It depends who else is going. |
      Shall we dance? / I thought you would never ask. / My feet are killing me. / Let me hear the next song first. |
      Would you like more rice? / Here is my plate. / I could burst. / I will know once I finish this. |
      Do you want to borrow my book? / I have been dying to read it. / I own it already. / Tell me more about it first.
    validation: Will you come fishing? / I will bring the worms. / Fishing bores me to tears. / I have to look at my shifts. |
      Would you like a blanket? / I am freezing. / I am sweating already. / Let me see how cold it gets. |
      Shall we order pizza? / You read my mind. / I have only just eaten. / I am in two minds. |
      Do you want my spare ticket? / You have made my day. / I am abroad that week. / I will let you know tomorrow. |
      Will you sing with us? / Hand me the microphone. / I have lost my voice. / That depends on the song.
    test: Will you come to the beach? / I will fetch my towel. / I have an exam to study for. / I need to hear the forecast first. |
      Would you like some tea? / My cup is ready. / One more drop and I will be sick. / It depends which sort you have. |
      Shall we go skating? / What are we waiting for? / My leg is in a cast. / Let me think it over. |
      Do you want my old desk? / It is exactly what I was looking for. / I have nowhere to put it. / I should take a look before I choose. |
      Will you stay for dinner? / I was hoping you would ask. / My family expects me home. / I must call home and see. |
      Do you want to try my new game? / Pass me the dice. / Games give me a headache. / Check with me after lunch.
  asks:
    train: $b asks, "$words" | $b says to $a, "$words" | $b asks $a, "$words"
    validation: $b turns to $a and asks, "$words" | $b calls to $a, "$words"
    test: $b has a question for $a, "$words" | $b looks up and asks $a, "$words"
  replies:
    train: $a says, "$words" | $a answers, "$words" | $a replies, "$words"
    validation: $a responds, "$words" | $a calls back, "$words"
    test: $a tells $b, "$words" | $a comes back with, "$words"
  ask_implicature:
    train: What does $a mean? | What is $a really saying? | What does $a's reply mean?
    validation: What is $a getting at?
    test: What does $a imply?
  readings_implicature:
    train: $a means yes / $a means no / $a means maybe | $a accepts / $a refuses / $a hesitates |
      $a agrees / $a declines / $a remains unsure
    validation: $a welcomes $b's offer / $a rejects $b's offer / $a postpones answering
    test: $a gladly consents / $a politely refuses / $a remains undecided
  responses_implicature:
    train: go ahead / drop the idea / wait for an answer | count $a in / count $a out / ask again later
    validation: proceed / forget the offer / allow more time
    test: carry on as offered / give up the plan / leave the offer open
  decide_response:
    train: $b understands $a perfectly. What should $b do? | $b sees what is behind $a's words. What should $b do next?
    validation: $b reads $a correctly. How should $b respond?
    test: $b knows just why $a said this. What is $b's best response?
  chores:  # the chore / a good result / a bad one
    train: $b has washed the car. / it is spotless / it is still muddy |
      $b has cooked the rice. / it is perfect / it is burnt |
      $b has painted the wall. / it is smooth and even / it is full of streaks |
      $b has fixed the tap. / it works well now / it leaks even more |
      $b has ironed a shirt. / it looks like new / it has a burn hole |
      $b has added up the bills. / every sum is right / every sum is wrong |
      $b has built a shelf. / it is strong and level / it has fallen down |
      $b has looked after the plants. / they are blooming / they have all died
    validation: $b has done the dishes. / they are gleaming / half are broken |
      $b has put up the tent. / it stands firm / it has collapsed |
      $b has typed a report. / it is flawless / it is full of errors
    test: $b has baked a loaf. / it is soft and golden / it is hard as rock |
      $b has cleaned the windows. / they sparkle / they are dirtier than before |
      $b has mended the clock. / it keeps perfect time / it runs backwards
  blunt:
    train: $a never pretends just to be nice. | $a has a sharp tongue. | $a does not spare anyone's feelings.
    validation: $a is known for biting remarks. | $a never goes easy on poor work.
    test: $a is quick to make fun of failure. | $a has no patience with bad work.
  inspects:  # sees good work / sees bad work / misses bad work
    train: $a sees that $good. / $a sees that $bad. / $a does not know that $bad. |
      $a checks and finds that $good. / $a checks and finds that $bad. / $a has not checked, but $bad. |
      $a notices that $good. / $a notices that $bad. / $a has not noticed that $bad.
    validation: $a can tell that $good. / $a can tell that $bad. / $a has no idea that $bad. |
      $a discovers that $good. / $a discovers that $bad. / $a has yet to discover that $bad.
    test: One look shows $a that $good. / One look shows $a that $bad. / Unknown to $a, $bad. |
      $a is well aware that $good. / $a is well aware that $bad. / $a is unaware that $bad.
  cheers:
    train: $a says, "Great job, $b!" | $a says, "Well done, $b!" | $a tells $b, "You are a genius." |
      $a says, "Nice work, $b."
    validation: $a exclaims, "Brilliant, $b!" | $a calls out, "What a success, $b!"
    test: $a remarks, "You have outdone yourself, $b." | $a declares, "Wonderful work, $b!"
  ask_irony:
    train: How should $a's words be taken? | What is $a's remark, really?
    validation: What do $a's words amount to?
    test: What kind of remark is $a making?
  readings_irony:
    train: deserved praise / sarcastic criticism / mistaken praise | earned compliment / mockery / misinformed compliment
    validation: justified approval / ironic complaint / misguided approval
    test: accurate praise / sarcasm / sincere but uninformed praise
  responses_irony:
    train: enjoy the praise / say sorry for what $a saw / tell $a the bad news |
      feel proud / answer $a's complaint / reveal the problem
    validation: take the credit / face $a's scorn / disclose the fault
    test: accept due thanks / calm $a's annoyance / point out what $a missed
  shows:
    train: $b has finished a $work and asks what $a thinks. | $b shares a new $work with $a. |
      $b has worked on a $work and asks for $a's view.
    validation: $b's $work is done, and $a is asked to judge it. | $b completes the $work and wants $a's verdict.
    test: $b finishes a $work and brings it to $a. | $b has created a $work and asks how $a likes it.
  opinion:  # likes it / dislikes it and is kind / dislikes it and wants something
    train: $a loves it and wants nothing from $b. / $a hates it but sees that $b is near tears. /
      $a hates it but hopes $b will lend some money. |
      $a finds it really good. / $a finds it bad, but $b is a shy, dear friend. /
      $a finds it bad, but needs $b's vote. |
      $a is impressed by it. / $a dislikes it but knows $b is easily hurt. / $a dislikes it but wants $b's car tonight. |
      $a thinks it is lovely. / $a thinks it is awful, but $b has had a sad week. /
      $a thinks it is awful, but $b decides who gets promoted.
    validation: $a admires it greatly. / $a thinks it poor, but $b looks so fragile. /
      $a thinks it poor, but is after a job from $b. |
      $a enjoys it very much. / $a cannot stand it, but fears upsetting $b. /
      $a cannot stand it, but wants $b's spare ticket.
    test: $a is delighted with it. / $a finds it dull, but criticism would crush $b. /
      $a finds it dull, but plans on asking $b for a loan. |
      $a considers it excellent. / $a considers it ugly, but $b is ill and needs cheering. /
      $a considers it ugly, but would like a discount from $b.
  compliments:
    train: $a says, "What a lovely $work!" | $a tells $b, "I love it." | $a says, "It is really good."
    validation: $a exclaims, "This $work is superb!" | $a responds, "It is beautiful."
    test: $a declares, "That is a fine $work." | $a remarks, "I think it is wonderful."
  ask_white_lie:
    train: Why does $a say this? | What is $a's reason for these words?
    validation: What is the point of $a's remark?
    test: What does $a say this for?
  readings_white_lie:
    train: to give honest praise / to spare $b's feelings / to gain something |
      to tell the truth / to be kind / to win favours
    validation: to voice sincere approval / to protect $b's pride / to earn some reward
    test: to share real admiration / to avoid hurting $b / to get something back
  responses_white_lie:
    train: trust the praise / see it as mere kindness / expect a request |
      believe $a / thank $a for the gentle fib / beware of flattery
    validation: rely on the verdict / value the tact alone / watch for a selfish motive
    test: take it at face value / treat it as comfort only / guard against being used
  hints:  # how things are / the hint / what it asks for
    train: The window is open. / I am getting cold. / close the window |
      The radio is blaring. / I can hardly hear myself think. / silence the radio |
      The lamp is off. / It is too dark for reading. / light the lamp |
      $b has the salt. / My soup tastes of nothing. / pass the salt |
      $b has a jug of water. / My throat is so dry. / pour the water |
      $b's bag is on the only chair. / My legs ache from standing. / clear the chair |
      $b has the only pen. / I cannot sign this with my finger. / lend the pen |
      The bin is full of old fish. / Something smells awful. / empty the bin |
      $b has the sandwiches. / I skipped lunch today. / share the sandwiches |
      $b's car is parked nearby. / I have missed my last bus. / fetch the car |
      $b has the answers to the quiz. / I am stuck at question three. / reveal the answers |
      The dog is scratching at the door. / Somebody needs some exercise. / walk the dog
    validation: The fan is off. / It is boiling in here. / start the fan |
      $b has the towel. / I just spilled juice down my arm. / toss the towel |
      $b has the charger. / My phone is about to die. / lend the charger |
      $b is next to the ladder. / I cannot reach that top shelf. / bring the ladder |
      $b has the map. / I have no idea where we are. / check the map
    test: $b has the umbrella. / I will get soaked walking home. / offer the umbrella |
      $b has the bandages. / My finger is bleeding. / unpack the bandages |
      The curtains are open. / That sun is right in my eyes. / draw the curtains |
      $b is next to the broom. / There are crumbs everywhere. / use the broom |
      $b has the scissors. / This string is too tough to break. / hand over the scissors |
      The kettle is full. / I miss my afternoon tea. / boil the kettle
  remarks:
    train: $a looks at $b and says, "$words" | $a says to $b, "$words" | $a sighs and tells $b, "$words"
    validation: $a glances at $b and mutters, "$words" | $a mentions to $b, "$words"
    test: $a nudges $b and remarks, "$words" | $a catches $b's eye and says, "$words"
  ask_hint:
    train: What does $a want $b to do? | What is $a hinting that $b should do? | What is $a really asking $b to do?
    validation: What is $a hoping $b will do?
    test: What would $a like $b to do?
  decide_hint:
    train: $b wants to be helpful. What should $b do? | $b takes the hint. What will $b do?
    validation: $b is eager to oblige. What will $b do?
    test: $b is a thoughtful friend. What will $b do next?

  # Distractors
  filler:
    train: It is a Tuesday. | A bird sings somewhere. | The town fair is next month. | It is early in the spring.
    validation: A plane passes far overhead. | The year is nearly over.
    test: A bell rings in the distance. | The leaves are turning red.
  aside_place:
    train: The $x is ten years old. | The $x was bought in a sale. | A cousin once painted the $x green.
    validation: The $x has a small scratch. | The $x came from abroad.
    test: The $x used to belong to a sailor. | There is a sticker on the $x.
  aside_treat:
    train: A poster nearby shows $x. | A stranger far away is eating $x. | Last year the news had a story about $x.
    validation: A passing van has a picture of $x. | A magazine has an article on $x.
    test: An old song mentions $x. | Someone in another town sells $x.
  aside_person:
    train: $x is wearing green. | $x was born in June. | $x has two cousins.
    validation: $x has curly hair. | $x once lived in Peru.
    test: $x is rather tall. | $x owns three hats.
