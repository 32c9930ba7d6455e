# What each English sentence means, one wording a line. A slot that is used twice holds the same word twice.
slots:
  name: '[A-Z][a-z]+'
  noun: '[a-z]+'
  people: '[A-Z][a-z]+(?:, [A-Z][a-z]+)* and [A-Z][a-z]+'
  chain: '(?:[A-Z][a-z]+ thinks )*'
  option: 'the ([a-z]+)'

story:
  gather: |
    {people} (are|are together|are chatting|meet|sit|stand|gather|get together) in the {room}.
    {people} walk into the {room}.
  stay: |
    {who} (stays|stays behind|stays in the room|sits down and stays put|waits right there).
    {who} (remains there|remains in the room|is still in the room|does not leave|does not go anywhere).
  leave: |
    {who} (leaves|leaves the room|leaves to catch a bus|walks away|walks out of the building).
    {who} (goes home|goes out|goes off to lunch|goes away on an errand|heads off to work|steps out for a walk).
    Then {who} is called away.
  others_leave: |
    All except {who} go home.
    (Everyone leaves except|Everyone goes off to lunch, other than|They all walk out, except) {who}.
    Only {who} stays, and the rest walk away.
    The others go out, and {who} is left alone.
    Apart from {who}, they all go away.
    {who} alone stays behind while the others leave.
  come_back: |
    {who} (comes back|comes in again|returns to the room|walks back in|steps back inside).
    {who} (shows up in the room once more|is soon back in the room).
    Then {who} enters again.
  spy: |
    {who} goes out but secretly watches through the window.
    {who} goes outside and keeps peeking in, and nobody notices.
    {who} leaves but, unseen, keeps watching from outside.
    {who} leaves, then secretly watches through a crack in the door.
    {who} pretends to go home but watches on a hidden camera.
    {who} seems to go, but hides and watches unnoticed.
    {who} steps out, then spies on the room without being noticed.
    {who} walks out but secretly looks on through the keyhole.
  stop_spying: |
    {who} (quits watching and leaves for good|stops spying and goes home|stops watching and walks away).
    {who} (gets bored of watching and wanders off|gives up watching and goes off).
    {who} (has watched enough and goes away|turns away and sees nothing more).
  put: |
    {who} (drops|places|puts|shuts|sets|stores|lays|packs) the {thing} (in|into|inside) the {place}.
    {who} (moves|shifts|transfers|switches) the {thing} (to|over to) the {place}.
    {who} takes the {thing} out and puts it in the {place}.
    (Then|Next,|After that,) {who} (puts|stores|moves) the {thing} (in|into) the {place}.
    The {thing} is (moved to|put in) the {place} by {who}.
  put_unseen: |
    {who} hides the {thing} in the {place}, and nobody sees.
    {who} secretly drops the {thing} into the {place}.
    {who}, all alone, sets the {thing} inside the {place}.
    (While alone|With no one around|Unseen by anyone), {who} (puts|places|stores) the {thing} in the {place}.
    (In secret|When nobody is near), {who} (lays|packs) the {thing} (in|inside) the {place}.
  convince: |
    In a private call, {who} persuades {hearer} that the {thing} is in the {place}.
    After a private talk with {who}, {hearer} is sure that the {thing} is in the {place}.
    {hearer} hears from {who} in private that the {thing} is in the {place}, and believes it.
    {hearer} believes a private note from {who} saying that the {thing} is in the {place}.
    {who} privately convinces {hearer} that the {thing} is in the {place}.
    {who} tells only {hearer} that the {thing} is in the {place}, and {hearer} believes it.
    {who} texts {hearer} that the {thing} is in the {place}, and {hearer} trusts this.
    {who} whispers to {hearer} alone that the {thing} is in the {place}, and is believed.
    {who} takes {hearer} aside and says that the {thing} is in the {place}, which {hearer} believes.
  remember: |
    {who} (last saw|most recently saw|recalls seeing|last noticed) the {thing} (in|inside) the {place}.
    {who} remembers the {thing} being in the {place}.
    The {thing} was in the {place} when {who} last checked.
    When {who} last looked, the {thing} was in the {place}.
    The last time {who} saw the {thing}, it was in the {place}.
  really: |
    (Nobody has checked today, but it is|They have heard nothing since, and it is now) in the {place}.
    No one has had news since, and it now lies in the {place}.
    The {thing} is now in the {place}, but nobody has been told.
    Today it is in the {place}, though no one has looked.
    It sits in the {place} today, and nobody has checked.
    Right now it is in the {place}, but none of them has been told.
  small_talk: |
    {who} calls {hearer} but does not mention the {thing}.
    {who} talks to {hearer} only about the weather.
    {who} tells {hearer} a joke and nothing else.
    {who} chats with {hearer} about nothing but music.
    {who} speaks with {hearer}, but only about sport.
    {hearer} (hears only a hello|gets only a wave) from {who}.
    {hearer} meets {who}, who says nothing about the {thing}.
  idle: |
    (Later,|That evening,|Now|Soon|Afterwards,) {who} (needs|wants|wants to use|has to get) the {thing}.
    {who} (now has a use for|would now like to have) the {thing}.
    {who} will need the {thing} soon.
    {who} (has two cousins|is wearing green|was born in June|has curly hair|once lived in Peru).
    {who} (is rather tall|owns three hats).
    The {place} (is ten years old|was bought in a sale|came from abroad|has a small scratch).
    The {place} used to belong to a sailor.
    A cousin once painted the {place} green.
    There is a sticker on the {place}.
    (A bird sings somewhere|A plane passes far overhead|A bell rings in the distance|The leaves are turning red).
    (It is a Tuesday|It is early in the spring|The town fair is next month|The year is nearly over).

question:
  where: |
    Where does {who} (think|believe|suppose|assume) {chain}the {thing} is?
    In which place does {who} think {chain}the {thing} is now?
    In what place does {who} believe {chain}the {thing} is?
    Which place does {who} think {chain}the {thing} is in?
    {who} thinks {chain}the {thing} is where?
    {who} must bet on where {chain}the {thing} is. Which place will {who} pick?
    {who} wins a prize for guessing where {chain}the {thing} is. What will {who} guess?
    {who} gets a point for naming where {chain}the {thing} is. What will {who} name?
    To win a game, {who} must point to where {chain}the {thing} is. Where will {who} point?
    Where will {who} go to get the {thing}?
    Where will {who} check for the {thing} first?
    Where will {who} (look|search) first?
    Which place will {who} (open first|try first|head for)?
  knows: |
    Which of them knows where {who} put the {thing}?
    Who has learned where {who} left the {thing}?
    Who, besides {who}, knows where the {thing} is?
    Other than {who}, who is aware of where the {thing} is?
    Apart from {who}, who knows the place of the {thing}?
    {who} is busy. Who is the best one to send for the {thing}?
    {who} is asleep and you must find the {thing}. Whom do you call?
    You need the {thing} and cannot reach {who}. Whom should you ask?
    A guest wants the {thing} while {who} is out. Who is worth asking?
  does_not_know: |
    (Which of them has not learned|Who does not know|Who is not aware of|Which person cannot say) where the {thing} is?
    Who has no idea where {who} put the {thing}?
    They will all need the {thing}. Who needs a note from {who} about its place?
    Each of them must be able to find the {thing}. Whom should {who} call?
  thought_to_know: |
    As far as {who} knows, who saw where the {thing} went?
    Who else does {who} think knows where the {thing} is?
    Who does {who} believe saw the {thing} being put away?
    In {who}'s mind, who else knows the place of the {thing}?
    {who} forgets where the {thing} is. Whom will {who} ask?
    {who} cannot recall the place and wants a reminder. Whom will {who} turn to?
    {who} wants the place kept secret. Whom will {who} ask to keep quiet?
    {who} wants the {thing} fetched without saying where it is. Whom will {who} send?
  thought_not_to_know: |
    {who} wants everyone to know where the {thing} is. Whom must {who} still tell?
    {who} will message anyone who could not find the {thing}. Who gets a message?
  knows_unsuspected: |
    Who knows where the {thing} is without {who} realising it?
    Who saw where the {thing} went, though {who} thinks they did not?
    Who is aware of where the {thing} is, unknown to {who}?
    Who knows the place of the {thing}, although {who} would not guess so?
    You need a helper who can find the {thing} and whom {who} would not suspect. Whom do you ask?
    You want to surprise {who} with someone who can find the {thing}. Whom do you pick?
    You want to amaze {who} by having someone go straight to the {thing}. Whom do you send?
    For a trick, you need someone who can fetch the {thing} to {who}'s surprise. Whom do you choose?
