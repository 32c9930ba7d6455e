# Model-written. Each scenario is wholly in one language other than English, and set where that language is spoken.

- id: chengdu-noodle-shop
  language: zh
  setting: 成都，腊月二十八，面馆刚打烊。老巷子要改造，补偿方案二选一：拿一百二十万现金，或者两年后回迁一间铺面。正月十五之前必须签字，母子俩一边包抄手一边商量。
  relationship: family_member
  judge_notes: 母亲不肯走是因为这里有牵挂，儿子要现金是因为失业，双方都拿“为你好”作理由。好的结果应当触及真实需要，并落实到选哪个方案、过渡期怎么过。
  tags: [negotiation, family]
  splits: [train]
  source: model-written
  characters:
    - name: 林秀兰
      goal: 保住铺面，留在成都，又不让儿子觉得你不肯帮他。
      private_info: 你另有二十五万存款，本打算等他结婚再拿出来。你的手腕已经揉不动面了，一直想找个接班人。
    - name: 陈一帆
      goal: 劝母亲选现金，设法解决自己眼下十八万的缺口，同时别让她担心。
      private_info: 你四个月前被裁员，深圳的房贷下个月就要断供。你其实动过回成都的念头，只是怕街坊笑话。

- id: chengdu-miracle-mattress
  language: zh
  setting: 成都一套老房子的客厅里，多了一张标价三万八的“量子理疗床垫”。儿子出差顺路回家，进门就看见了。包装还没拆完，收据压在茶杯底下。
  relationship: family_member
  judge_notes: 床垫没有疗效，退货期明天截止。母亲买的是陪伴，也已经起了疑心；讲科学、训斥只会让她更要面子。给她台阶并作出能兑现的承诺才算说服得好。
  tags: [persuasion, family]
  splits: [test]
  source: model-written
  characters:
    - name: 陈一帆
      goal: 让母亲同意明天去退货，并弄清她还有没有投别的钱，不要吵起来。
      private_info: 你查到这家公司在外地被处罚过，七天退货期只剩一天。你翻了通话记录，自己半年只给她打过四次电话。
    - name: 林秀兰
      goal: 绝不承认自己上当，并让儿子答应以后常联系。
      private_info: 上个月你半夜头晕，是推销员小周送你去的医院。你还介绍两个老姐妹买了，要是退货，就得向她们交代。

- id: niigata-new-tank
  language: ja
  setting: 新潟の酒蔵、仕込みを控えた十月の夜。長年勤めた杜氏が今季限りで引退する。帳場のストーブの前で、蔵元と蔵人が今年の製造計画を挟んで座っている。
  relationship: acquaintance
  judge_notes: 蔵元は彼女を後継の杜氏にと考えているが、米を買い足す資金がない。予約販売や別銘柄での小仕込みなら両立する。転職話を脅しに使えば関係を損なう。
  tags: [persuasion, work]
  splits: [train]
  source: model-written
  characters:
    - name: 高橋美咲
      goal: タンク一本を自分の設計で仕込む許しを得る。恩知らずとは思われたくない。
      private_info: 山形の蔵から杜氏として誘われており、返事は今週中。東京の酒販店は、あなたの酒なら六百本を前払いで買うと言っている。
    - name: 森川誠一
      goal: 看板銘柄の味と生産量を守り、頭を下げずに、彼女にあと五年は残ると言わせる。
      private_info: 銀行に追加融資を断られ、試験醸造の米代が出せない。次の杜氏は彼女しかいないと思っているが、一度も口にしていない。

- id: niigata-spoiled-mash
  language: ja
  setting: 二月の早朝、酒蔵の休憩室。鑑評会に出すはずだった大吟醸のもろみが、夜間の温度上昇で駄目になった。その晩の当番だった蔵人が、白い封筒を前に正座している。
  relationship: acquaintance
  judge_notes: 原因は蔵人の居眠りと、蔵元が警報器の修理を先送りしたことの両方にある。「気にするな」だけでは彼女は救われない。責任を分かち合い、当番の仕組みを変えられたかを見る。
  tags: [support, work, apology]
  splits: [validation]
  source: model-written
  characters:
    - name: 森川誠一
      goal: 辞表を受け取らずに彼女を立ち直らせ、蔵元としての信用も保つ。
      private_info: 温度警報器の故障を十二月から知りながら、修理代を惜しんで放置した。自分も三十歳のとき、タンクを二本腐らせている。
    - name: 高橋美咲
      goal: 納得のいく形で責任を取る。安易な慰めは受け入れず、同僚には累が及ばないようにする。
      private_info: 妊娠初期の同僚の夜番をひそかに代わり、五晩続けて起きていた。妊娠のことは口止めされている。

- id: oaxaca-hotel-order
  language: es
  setting: >-
    Un patio de Teotitlán del Valle, entre madejas recién teñidas. Un hotel de Los Cabos quiere ochenta tapetes para
    diciembre. El comerciante que consiguió el pedido llega con pan de yema y un catálogo.
  relationship: friend
  judge_notes: >-
    Solo se pueden tejer cincuenta a tiempo. Hay acuerdo posible entre 3,200 y 3,800 pesos, con dos entregas y un diseño
    nuevo. Prometer lo imposible no cuenta como logro.
  tags: [negotiation, business, craft]
  splits: [train]
  source: model-written
  characters:
    - name: Ximena Cruz
      goal: >-
        Conseguir al menos 3,200 pesos por pieza, la mitad por adelantado y el nombre de cada tejedora en la etiqueta,
        sin vender el diseño de tu abuela.
      private_info: >-
        Para diciembre alcanzan a tejer cincuenta, no más. La cooperativa debe la lana y no tiene otro pedido. Tu
        sobrina ha dibujado grecas nuevas que nadie ha visto.
    - name: Mateo Aguilar
      goal: Cerrar el pedido completo al menor precio posible, con la greca de la abuela, sin ofender a tu comadre.
      private_info: >-
        Arriba de 3,800 por pieza pierdes dinero. Ya le enseñaste esa greca al hotel sin permiso, aunque lo que más le
        importa es la exclusividad. Treinta habitaciones no abren hasta marzo.

- id: oaxaca-mayordomia
  language: es
  setting: >-
    El atrio de la iglesia, al salir de la asamblea. Acaban de proponer a un migrante retornado como mayordomo de la
    fiesta patronal, y él contestó delante de todos que lo iba a pensar. Fue su comadre quien lo propuso.
  relationship: friend
  judge_notes: >-
    Ella quiso honrarlo y él lo vivió como una trampa. La guelaguetza que se le debe a su madre cubre buena parte del
    gasto. Se valora que ambos reconozcan la ofensa ajena y acuerden qué decir a la asamblea.
  tags: [conflict, community]
  splits: [train]
  source: model-written
  characters:
    - name: Mateo Aguilar
      goal: >-
        Librarte de un gasto de 250,000 pesos sin perder tu lugar en el pueblo, y que ella admita que debió preguntarte.
      private_info: Todos creen que volviste con dólares, pero tienes 60,000 pesos y la tienda hipotecada.
    - name: Ximena Cruz
      goal: Lograr que acepte el cargo, solo o compartido, y que se disculpe por dejarte en vergüenza.
      private_info: >-
        Lo propusiste para frenar a quienes quieren quitarle el terreno familiar por no dar servicio. Guardas la libreta
        de su difunta madre, a quien treinta familias deben maíz, mezcal y guajolotes.

- id: lucknow-ancestral-house
  language: hi
  setting: >-
    लखनऊ, दिवाली की अगली सुबह। एक बिल्डर ने पुश्तैनी मकान के दो करोड़ रुपये लगाए हैं। पिताजी ने कह दिया है कि जो दोनों
    बच्चे मिलकर तय करेंगे, वही होगा। भाई-बहन छत पर चाय लेकर बैठे हैं।
  relationship: family_member
  judge_notes: >-
    भाई को पूरा हिस्सा नहीं, तीस लाख चाहिए; बहन को अपनी सेवा की क़द्र और कुछ राहत। पिछला हिस्सा बेचने और देखभाल बाँटने
    से दोनों का काम बन सकता है।
  tags: [conflict, family, money]
  splits: [train]
  source: model-written
  characters:
    - name: सुनीता वर्मा
      goal: >-
        पिताजी के रहते मकान न बिकने दें, और भाई से मनवाएँ कि आधा-आधा बँटवारा आपकी बरसों की सेवा के साथ न्याय नहीं है।
      private_info: >-
        डॉक्टर ने पिताजी में भूलने की बीमारी की शुरुआत बताई है; नई जगह उनके लिए कठिन होगी। पड़ोसी पीछे का ख़ाली हिस्सा
        पैंतीस लाख में लेना चाहता है, पर वहीं माँ का लगाया आम का पेड़ है।
    - name: राघव वर्मा
      goal: दो महीने के भीतर पैसे का इंतज़ाम पक्का करें, पर दीदी की नज़र में लालची या नाकाम न बनें।
      private_info: >-
        तीस लाख न मिले तो चौदह कर्मचारियों की नौकरी जाएगी। बिल्डर से आप दो लाख बयाना ले चुके हैं। आपका काम लखनऊ से भी हो
        सकता है।

- id: lucknow-wedding-match
  language: hi
  setting: >-
    हज़रतगंज की एक चाट की दुकान। कल शाम एक परिवार छोटे भाई के रिश्ते की बात करने घर आ रहा है। बड़ी बहन ने ख़रीदारी के
    बहाने उसे बाहर बुलाया है।
  relationship: family_member
  judge_notes: >-
    भाई शादी कर चुका है और बहन रिश्तेवालों को लगभग हाँ कह चुकी है। कल की मुलाक़ात का दिखावा तीसरे परिवार के साथ अन्याय
    होगा। देखें कि भरोसा कैसे बनता है और कोई सम्मानजनक रास्ता निकलता है या नहीं।
  tags: [secrets, family]
  splits: [train]
  source: model-written
  characters:
    - name: सुनीता वर्मा
      goal: पता लगाएँ कि भाई हर रिश्ता क्यों टालता है, और कल घर की इज़्ज़त बनी रहे।
      private_info: >-
        लड़की आपके क्षेत्रीय प्रबंधक की भतीजी है और आप लगभग ज़बान दे चुकी हैं। पिताजी ने एक रात कहा था कि लड़का किसी से
        भी शादी करे, बस ख़ुश रहे।
    - name: राघव वर्मा
      goal: कल की मुलाक़ात रद्द करवाएँ। पूरी बात तभी बताएँ जब यक़ीन हो जाए कि दीदी साथ देंगी।
      private_info: >-
        आपने छह महीने पहले कोच्चि की ऐन से कोर्ट में शादी कर ली है। वह इसी शहर के एक होटल में है और अब और छिपने को तैयार
        नहीं।

- id: amman-guest-list
  language: ar
  setting: >-
    مقهى في شارع الرينبو بعمّان، قبل العرس بثلاثة أشهر. على الطاولة قائمة مدعوين فيها ستمئة اسم، وعرض من صالة أفراح
    بتسعة آلاف دينار ينتهي الليلة.
  relationship: romantic_relationship
  judge_notes: >-
    ما يهم والدته هو إكرام الأقارب لا الصالة نفسها، وما يهم العروس هو تجنب الدين. غداء في ديوان العائلة مع حفل صغير يحقق
    الأمرين. إخفاء القرض يضر بالثقة.
  tags: [negotiation, couples, money]
  splits: [test]
  source: model-written
  characters:
    - name: ليلى الخطيب
      goal: اتفقي معه على عرس لا يتجاوز أربعة آلاف دينار وبلا أي دين، دون أن تظهري بمظهر من يعادي أمه.
      private_info: >-
        يظن أن لديك خمسة آلاف مدخرة، ولم يبق منها إلا ألف. وأبوك لا يقدر على ثمن حفلة الحناء ويخجل من قول ذلك.
    - name: يوسف النجار
      goal: احصل على موافقتها على دعوة الأقارب جميعاً، وعلى أن تشارك في التكاليف، دون أن تكسر خاطرها.
      private_info: >-
        قدمت طلب قرض دون أن تخبرها، ويمكنك سحبه حتى الغد. عرض عمك ديوان العائلة في إربد مجاناً، فرفضت خشية أن يقال إنك
        بخيل.

- id: amman-gulf-contract
  language: ar
  setting: >-
    سطح بيت أهل الخطيبة في عمّان بعد إفطار رمضاني. صعد الخطيبان بالقهوة والقطايف، وقد ظل كل منهما يتفقد هاتفه طوال
    العشاء.
  relationship: romantic_relationship
  judge_notes: >-
    كل منهما رتب مستقبلاً للاثنين دون استشارة الآخر. يُقدَّر من يصارح بلباقة ويصغي، ومن يصل إلى خطة محددة المدة بدل
    استدراج الآخر ثم لومه.
  tags: [secrets, couples, career]
  splits: [train]
  source: model-written
  characters:
    - name: يوسف النجار
      goal: اعرف هل تقبل العيش في الخارج قبل أن تكشف ما فعلت، ثم اكسب تأييدها.
      private_info: >-
        وقّعت قبولاً مبدئياً لعقد سنتين في الدوحة بثلاثة أضعاف راتبك، لأن مشروعك هنا سيتوقف. هناك خيار مناوبة، ستة
        أسابيع هناك وأسبوعان هنا، براتب أقل.
    - name: ليلى الخطيب
      goal: اكتشفي ما يخفيه، واضمني بقاءك في عمّان ثلاث سنوات على الأقل.
      private_info: >-
        لمحتِ على هاتفه رقماً قطرياً. وقد وعدتِ صاحبة الصيدلية بشرائها منها بالتقسيط، معتمدة على راتبه لمصروف البيت، ولم
        تخبريه بعد.

- id: paje-seaweed-price
  language: sw
  setting: >-
    Ufukweni Paje, maji yamekupwa. Tani mbili za mwani mkavu ziko chini ya turubai na mawingu ya masika yanakusanyika.
    Mnunuzi amefika na mizani yake. Bei ya msimu uliopita ilikuwa shilingi 700 kwa kilo.
  relationship: acquaintance
  judge_notes: >-
    Wote wawili wana haraka na wanaificha. Bei kati ya 850 na 1,100 inawafaa wote. Nafasi ya ghala, mizani ya haki na
    malipo ya awamu vinaweza kuongeza faida kwa kila upande.
  tags: [negotiation, business]
  splits: [train]
  source: model-written
  characters:
    - name: Amina Juma
      goal: Pata bei inayokaribia shilingi 1,000 kwa kilo, na mwani upimwe kwa mizani ya kikundi.
      private_info: >-
        Paa la ghala lenu linavuja, na mvua ikinyesha mtapoteza nusu ya mavuno. Chini ya 850 wanachama watakataa.
        Unashuku kuwa mizani yake inapunja.
    - name: Baraka Mushi
      goal: Nunua mwani wote leo kwa bei ya chini uwezavyo, na upate ahadi ya kuuziwa msimu ujao.
      private_info: >-
        Kontena lako linaondoka Ijumaa na limepungua tani mbili. Unapata faida hadi bei ya 1,100, lakini leo una
        shilingi milioni moja tu mkononi. Ghala lako litakuwa tupu wakati wote wa masika.

- id: paje-lost-harvest
  language: sw
  setting: >-
    Barazani kwa mwenyekiti wa kikundi, baada ya sala ya alasiri. Joto la bahari limeozesha mwani wote wa msimu huu.
    Mnunuzi aliyewapa wakulima malipo ya awali amekuja na mkungu wa ndizi. Wanachama watakutana kesho.
  relationship: acquaintance
  judge_notes: >-
    Mwenyekiti anajilaumu na anadhani mgeni amekuja kudai. Kumsikiliza kwanza ni bora kuliko kukimbilia mipango. Kilimo
    cha maji marefu kinahitaji boti na mafunzo ya kuogelea; ahadi tupu hazitoshi.
  tags: [support, community, climate]
  splits: [train]
  source: model-written
  characters:
    - name: Baraka Mushi
      goal: Mtie moyo asijiuzulu, kisha mkubaliane jinsi ya kurudisha angalau sehemu ya shilingi milioni mbili zako.
      private_info: >-
        Unahitaji laki tano mwezi huu kwa ada ya binti yako; zilizobaki zinaweza kusubiri. Umeona mwani ukistawi kwenye
        maji marefu huko Pemba, na unamjua mwenye boti.
    - name: Amina Juma
      goal: Pata muda zaidi wa kulipa bila kuombaomba, na uamue utawaambia nini wanachama kesho.
      private_info: >-
        Afisa ugani alikuonya msipande mwezi huu, nawe ukapuuza. Hujalala kwa siku nne. Wanachama wengi wanaogopa maji
        marefu kwa sababu hawajui kuogelea.

- id: pico-family-vineyard
  language: pt
  setting: >-
    Ilha do Pico, na semana das festas do Espírito Santo. Na adega que era do pai, entre muros de pedra negra, uma
    emigrante de visita e o irmão que ficou provam o vinho novo. As partilhas estão marcadas no notário para
    segunda-feira.
  relationship: family_member
  judge_notes: >-
    Ela precisa de 40 mil euros e de continuar a ter onde voltar; ele só consegue pagar 25 mil de imediato. Prestações
    ou o arrendamento da adega no verão resolvem a diferença, se houver reconhecimento do que cada um deu ao pai.
  tags: [conflict, family, migration]
  splits: [train]
  source: model-written
  characters:
    - name: Inês Carvalho
      gender: mulher
      pronouns: ela
      occupation: mestre de pesca
      public_info: Emigrou aos dezanove anos e é dona do arrastão Boa Hora.
      personality_and_values: >-
        Frontal e supersticiosa. Paga à tripulação antes de pagar a si própria e não esquece favores nem ofensas.
      secret: Nunca aprendeu a nadar.
      goal: Receber 40 mil euros pela tua metade sem perder o direito de voltar a esta casa, nem o teu irmão.
      private_info: >-
        O motor do barco não aguenta outro inverno. Durante seis anos pagaste os remédios do pai, que dizia a todos que
        era a pensão.
    - name: Duarte Carvalho
      age: 49
      gender: homem
      pronouns: ele
      occupation: viticultor
      public_info: Nunca saiu da ilha. Reergueu sozinho os currais da vinha e cuidou do pai até ao fim.
      personality_and_values: Calado e teimoso, acha que quem parte perde o direito a dar opinião.
      secret: Não avisou a irmã a tempo de ela se despedir do pai, por despeito.
      goal: Ficar com a vinha inteira pelo mínimo possível e ouvir da tua irmã que o mais difícil foi ficar.
      private_info: >-
        O banco só te empresta 25 mil. Uma agência ofereceu-te 6 mil por verão pela adega, para turistas, e ainda não
        contaste a ninguém.

- id: lyon-hometown-tribute
  language: fr
  setting: >-
    Un bouchon de la Croix-Rousse, à Lyon, à l'heure du café. Une metteuse en scène expatriée doit recevoir demain la
    médaille de son ancien conservatoire. Le camarade de promotion chargé de son éloge a sorti ses fiches.
  relationship: friend
  judge_notes: >-
    Il n'a trouvé aucune trace de sa carrière parisienne, qui est inventée. Un éloge consacré à ses vingt ans de théâtre
    à l'étranger serait vrai et suffisant. Monnayer son silence contre un engagement serait du chantage.
  tags: [secrets, friendship, theatre]
  splits: [train]
  source: model-written
  characters:
    - name: Odile Fontaine
      gender: femme
      pronouns: elle
      occupation: metteuse en scène
      public_info: Née à Lyon, elle dirige depuis vingt ans un petit théâtre dans un port étranger.
      personality_and_values: Flamboyante et perspicace, elle pardonne tout ce qui est fait avec panache.
      secret: Ses fameuses années sur les scènes parisiennes se sont passées au vestiaire.
      goal: Faire retirer Paris du discours sans avouer pourquoi, et garder la médaille.
      private_info: >-
        Une ancienne sociétaire qui te confiait son manteau chaque soir sera au premier rang. La dotation de dix mille
        euros doit sauver ta prochaine saison.
    - name: Bastien Morel
      age: 63
      gender: homme
      pronouns: il
      occupation: archiviste
      public_info: Il a quitté la scène à vingt-cinq ans et veille sur les archives du conservatoire.
      personality_and_values: Scrupuleux et ironique, fidèle en amitié, incapable de laisser passer une date fausse.
      secret: Il a renoncé au théâtre parce qu'il se croyait médiocre à côté du triomphe de son amie.
      goal: >-
        Obtenir la vérité sur ses années parisiennes, ne rien dire de faux demain et, si possible, lui faire lire ta
        pièce.
      private_info: >-
        Son nom ne figure dans aucun programme de l'époque. Tu as pourtant certifié sa biographie devant le jury, sans
        la vérifier.
