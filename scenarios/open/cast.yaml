# Model-written. Sixteen people of Port Averill, an invented harbour town, then six pairs who live in other languages.
cast:
  - name: Marguerite Okafor
    age: 67
    gender: woman
    pronouns: she/her
    occupation: retired harbour pilot
    public_info: >-
      Brought ships over the bar for thirty years without a grounding. A widow, she owns the old Chandlery building.
    personality_and_values: Dry, exact and used to being obeyed. Takes bad news well and pity badly.
    secret: The centre of her vision is failing, and she has been memorising menus to hide it.
  - name: Daniel Okafor
    age: 41
    gender: man
    pronouns: he/him
    occupation: paramedic
    public_info: Marguerite Okafor's son. Takes every extra night shift going.
    personality_and_values: >-
      Calm in other people's emergencies and evasive in his own. Jokes when cornered, and needs to be needed.
    secret: Owes $19,000 from online poker played between call-outs.
  - name: Tess Okafor
    age: 37
    gender: woman
    pronouns: she/her
    occupation: structural engineer
    public_info: Marguerite Okafor's daughter, married to Marcus Bell. Inspects most of the town's old buildings.
    personality_and_values: >-
      Shows love by making spreadsheets. Keeps count of who did what, and respects anyone who admits an error.
    secret: Has been terrified of heights since a scaffold shifted under her, and sends a drone wherever she can.
  - name: Marcus Bell
    age: 42
    gender: man
    pronouns: he/him
    occupation: history teacher and swimming coach
    public_info: Married to Tess Okafor. Former pupils cross the street to greet him.
    personality_and_values: >-
      Warm and slow to anger. Says yes too quickly and resents it later. Always backs the underdog.
    secret: >-
      The shoulder injury that ended his racing career never happened; he lost his nerve before the national trials.
  - name: Priya Raman
    age: 34
    gender: woman
    pronouns: she/her
    occupation: baker
    public_info: Runs Low Tide Bakery on the Chandlery's ground floor. People queue for her grandmother's cardamom buns.
    personality_and_values: Quick, ambitious and short of sleep. Gives food away freely but hates to owe a favour.
    secret: The famous family recipe came off the back of a flour bag.
  - name: Callum Reid
    age: 35
    gender: man
    pronouns: he/him
    occupation: fiddler and sound engineer
    public_info: Lives with Priya Raman. Holds forth in the pub about musicians who sell out.
    personality_and_values: Charming, loyal and late. Puts off hard conversations until they have doubled in size.
    secret: Wrote the mattress jingle that the whole town hates, under a false name.
  - name: Walt Brandvold
    age: 74
    gender: man
    pronouns: he/him
    occupation: boatbuilder
    public_info: Keeps the last wooden-boat yard on the coast and does business on a handshake.
    personality_and_values: >-
      Uses ten words where others use fifty. Judges people by how they treat tools, and digs in when hurried.
    secret: Can barely read. His late wife handled every piece of paper.
  - name: Theo Lindqvist
    age: 20
    gender: man
    pronouns: he/him
    occupation: apprentice boatbuilder
    public_info: Walt Brandvold's grandson. Came back from university after a year and sleeps above the yard.
    personality_and_values: Eager, funny and quick to blush. Would rather be shouted at than be a disappointment.
    secret: Did not choose to leave university; he was expelled for sitting a friend's exam.
  - name: Noor Haddad
    age: 29
    gender: woman
    pronouns: she/her
    occupation: reporter
    public_info: Is half the staff of the Port Averill Beacon, and has never missed a council meeting.
    personality_and_values: >-
      Asks one question too many. Believes that people deserve the truth, and sometimes forgets what it costs them.
    secret: Her prize-winning article quotes a single fisherman who was really three different men.
  - name: Gideon Marsh
    age: 55
    gender: man
    pronouns: he/him
    occupation: property developer
    public_info: Grew up behind the cannery, left, and came back rich enough to buy it.
    personality_and_values: >-
      Enjoys a haggle and keeps to the letter of his word. Wants the town's affection and keeps trying to purchase it.
    secret: Has anonymously paid off the school's lunch debts for six years, having once gone hungry there.
  - name: Rosa Villanueva
    age: 50
    gender: woman
    pronouns: she/her
    occupation: school principal and town councillor
    public_info: Chairs nearly everything and remembers every child's name.
    personality_and_values: >-
      Patient and tactical. Prefers half a loaf today, and cannot forgive being surprised in public.
    secret: Has carried a signed resignation letter in her handbag since last spring.
  - name: Jun Park
    age: 27
    gender: nonbinary
    pronouns: they/them
    occupation: software developer
    public_info: Moved from the city two years ago and built the tide app that the fleet uses.
    personality_and_values: >-
      Literal, observant and kinder than they sound. Rehearses phone calls, and cares about fair rules.
    secret: Came into enough money never to work again, and fears that it would spoil every friendship here.
  - name: Odile Fontaine
    age: 62
    gender: woman
    pronouns: she/her
    occupation: theatre director
    public_info: Born in Lyon. Has run the Lantern Theatre for twenty years on very little.
    personality_and_values: Grand, perceptive and impatient with cowards. Forgives anything that is done with style.
    secret: Her celebrated years on the Paris stage were spent working in the cloakroom.
  - name: Inês Carvalho
    age: 45
    gender: woman
    pronouns: she/her
    occupation: fishing skipper
    public_info: Came from the Azores at nineteen. Owns the trawler Boa Hora and speaks for the fleet.
    personality_and_values: >-
      Blunt and superstitious. Pays her crew before herself, and remembers both kindnesses and slights.
    secret: Has never learned to swim.
  - name: Hana Novak
    age: 53
    gender: woman
    pronouns: she/her
    occupation: veterinarian
    public_info: The only vet for forty miles. Lives with three animals that nobody came back for.
    personality_and_values: >-
      Gentle with animals and brisk with owners. Will not tell a comforting lie, and does not know how to rest.
    secret: Writes best-selling pirate romances as Scarlett Vane, with villains drawn from her clients.
  - name: Sam Whitlock
    age: 31
    gender: man
    pronouns: he/him
    occupation: chef
    public_info: Opened the twelve-table restaurant Gannet with all his savings. Openly three years sober.
    personality_and_values: Intense and self-mocking. Flares up, apologises properly, and treats his staff as family.
    secret: Lost most of his sense of smell last winter and relies on his dishwasher to taste the sauces.

  - name: 林秀兰
    age: 63
    gender: 女
    pronouns: 她
    occupation: 面馆老板
    public_info: 在成都老巷子里卖了三十年甜水面，丈夫去世后独自把儿子供到研究生毕业。
    personality_and_values: 嘴硬心软，最要面子，关心人的方式就是往碗里加肉。
    secret: 在公园学交谊舞时认识了一位退休教师，两人已经悄悄交往了一年。
  - name: 陈一帆
    age: 32
    gender: 男
    pronouns: 他
    occupation: 产品经理
    public_info: 林秀兰的独生子，毕业后去了深圳，是街坊口中“别人家的孩子”。
    personality_and_values: 凡事讲数据，报喜不报忧，越是愧疚越不耐烦。
    secret: 当年考研其实是调剂录取的，却一直让亲戚以为自己考了第一名。
  - name: 森川誠一
    age: 68
    gender: 男性
    pronouns: 彼
    occupation: 酒蔵の蔵元
    public_info: 新潟の森川酒造の五代目。毎朝五時に蔵の神棚に手を合わせる。
    personality_and_values: 義理を重んじ、褒めるのが下手。正面から迫られると黙るが、筋の通った話は忘れない。
    secret: 若いころ蔵を継ぐのが嫌で家出し、二年間東京でジャズを弾いていた。
  - name: 高橋美咲
    age: 33
    gender: 女性
    pronouns: 彼女
    occupation: 蔵人
    public_info: 大学で醸造を学び、森川酒造に入って八年。麹づくりを任されている。
    personality_and_values: 礼儀正しいが頑固。何でも記録し、不満は限界までため込む。
    secret: 匿名の日本酒ブログで、自分の蔵の酒を「退屈」と書いたことがある。
  - name: Ximena Cruz
    age: 46
    gender: mujer
    pronouns: ella
    occupation: tejedora
    public_info: Encabeza una cooperativa de doce tejedoras en Teotitlán del Valle, Oaxaca, y tiñe con grana y añil.
    personality_and_values: >-
      Habla bajito y no cede. Para ella la palabra dada y la asamblea pesan más que cualquier contrato.
    secret: Por la artritis, desde hace un año es su sobrina quien termina los tapetes que ella firma.
  - name: Mateo Aguilar
    age: 44
    gender: hombre
    pronouns: él
    occupation: comerciante de artesanías
    public_info: Volvió de Los Ángeles y abrió una tienda en el centro de Oaxaca. Es compadre de Ximena Cruz.
    personality_and_values: Entusiasta y generoso, promete antes de hacer cuentas. Le duele que lo traten como fuereño.
    secret: No regresó por nostalgia, como cuenta, sino porque lo deportaron.
  - name: सुनीता वर्मा
    age: 44
    gender: महिला
    pronouns: वह
    occupation: बैंक शाखा प्रबंधक
    public_info: लखनऊ के पुश्तैनी घर में रहती हैं और बरसों से पिता की देखभाल कर रही हैं। राघव की बड़ी बहन हैं।
    personality_and_values: ज़िम्मेदार और हिसाब की पक्की। मदद माँगती नहीं, पर न मिलने पर बुरा मानती हैं।
    secret: घर की ख़ातिर दो बार तरक़्क़ी ठुकरा चुकी हैं और सबसे कहा कि चयन ही नहीं हुआ।
  - name: राघव वर्मा
    age: 36
    gender: पुरुष
    pronouns: वह
    occupation: उद्यमी
    public_info: बेंगलुरु में अपनी छोटी कंपनी चलाते हैं और त्योहारों पर महँगे तोहफ़े लेकर घर आते हैं।
    personality_and_values: हँसमुख और जल्दबाज़। चाहते हैं कि घरवाले उन्हें अब बच्चा न समझें।
    secret: माँ की दी हुई सोने की चेन गिरवी रख चुके हैं और उसकी नक़ल पहनते हैं।
  - name: ليلى الخطيب
    age: 29
    gender: أنثى
    pronouns: هي
    occupation: صيدلانية
    public_info: تعمل في صيدلية بجبل اللويبدة في عمّان، وهي كبرى أربع أخوات ومخطوبة ليوسف النجار.
    personality_and_values: عملية وسريعة البديهة، تعتز باستقلالها وتكره أن يقرر أحد نيابة عنها.
    secret: تسدد من راتبها قرضاً قديماً على أبيها دون علم أحد من العائلة.
  - name: يوسف النجار
    age: 32
    gender: ذكر
    pronouns: هو
    occupation: مهندس مياه
    public_info: من إربد ويعمل في عمّان، ويزور والدته كل جمعة بلا انقطاع.
    personality_and_values: كريم وهادئ، يحاول إرضاء الجميع ويحسب لكلام الناس ألف حساب.
    secret: القصيدة التي قرأها يوم الخطبة كتبها له صديقه.
  - name: Amina Juma
    age: 48
    gender: mwanamke
    pronouns: yeye
    occupation: mkulima wa mwani
    public_info: Ni mwenyekiti wa kikundi cha wanawake wakulima wa mwani huko Paje, Zanzibar.
    personality_and_values: Ni mvumilivu na hupenda methali. Huthamini heshima na hasahau ahadi iliyovunjwa.
    secret: Amenunua kiwanja kwa jina lake bila kumwambia mume wake.
  - name: Baraka Mushi
    age: 35
    gender: mwanamume
    pronouns: yeye
    occupation: mfanyabiashara wa mazao ya bahari
    public_info: Alihamia Unguja kutoka Moshi. Ana lori moja na ghala dogo.
    personality_and_values: Ni mcheshi na mwepesi wa hesabu. Anatamani kukubaliwa kama mwenyeji.
    secret: Lori analojivunia si lake; ni la shemeji yake.
