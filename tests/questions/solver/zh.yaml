# What each Chinese sentence means, in the form of en.yaml. With no spaces to go by, a name is two characters.
slots:
  name: '\w\w'
  noun: '[^\W里]{2,3}?'  # Shortest first, or it takes the start of the verb.
  people: '\w\w(?:、\w\w)*和\w\w'
  chain: '(?:\w\w认为)*'
  option: '(\w+)里'

story:
  gather: |
    {people}(一起待在|坐在|都在|站在|聚在){room}里。
    {people}(在|正在){room}里(碰面|会合|聊天)。
    {people}走进了{room}。
  stay: |
    {who}(坐着没动|就在那里等着|没有离开|没有走|留了下来|留在房间里|还在原地|仍然待在屋里|哪儿也没去|一直在场)。
  leave: |
    {who}(出去了|出去办事了|出门散步去了|出去吃午饭了|回家了|离开了|离开了房间)。
    {who}(走了|走出了这栋楼|有事先走了|赶公交车去了)。
    这时{who}被人叫走了。
  others_leave: |
    (其他人都出去了，只剩下|别人都散了，屋里只剩){who}。
    只有{who}留下，别人都走了。
    除{who}以外，其他人都回家了。
    除了{who}，大家都(离开了|去吃午饭了)。
    大家纷纷出门，只有{who}没走。
    {who}独自留下，其余的人都离开了。
  come_back: |
    {who}(又走了进来|回到了房间|回来了|再次进了门|重新出现在屋里|不久又回到屋内|折回了屋里)。
    这时{who}又进了屋。
  spy: |
    {who}假装回家，其实在用隐藏的摄像头看着。
    {who}出去了，却一直在窗外偷看，没人发现。
    {who}离开后，悄悄躲在外面继续看着。
    {who}走到门外偷看屋里，谁也没察觉。
    {who}装作走了，其实躲在暗处看着，没人知道。
    {who}走出门，却偷偷从锁孔往里看。
    {who}出门后一直从门缝偷看，没被发觉。
    {who}到了屋外，暗中盯着屋里，没人注意到。
  stop_spying: |
    {who}(不再看了，转身走开|不看了，真的离开了|停止偷看，回家去了|懒得再看，走掉了|没再往下看，去了别处)。
    {who}(扭头离去，之后的事都没看到|看够了，就走远了)。
  put: |
    {who}(把|将){thing}(收进|丢进了|放进|搁进|塞进了|装进){place}。
    {who}把{thing}(挪到了|放在|移到|存放在|转移到|换到了){place}里。
    {who}取出{thing}，放进{place}。
    {thing}被{who}放进了{place}。
    {thing}被{who}移到了{place}里。
    然后{who}把{thing}改放进{place}。
    接着，{who}将{thing}改存在{place}里。
    随后，{who}拿出{thing}，装进{place}。
  put_unseen: |
    {who}(偷偷把|独自一人时把|暗中将){thing}(丢进了|放进|塞进了){place}。
    {who}把{thing}藏进{place}，没人看见。
    {who}背着所有人把{thing}存放在{place}里。
    趁周围没人，{who}把{thing}放在{place}里。
    (四下无人|身边没有别人时)，{who}(把|将){thing}(搁进|装进){place}。
  convince: |
    {who}单独打电话给{hearer}，说{thing}在{place}里，{hearer}没有怀疑。
    {who}(发私信|私下)告诉{hearer}，{thing}在{place}里，{hearer}(深信不疑|相信了)。
    {who}只对{hearer}说{thing}在{place}里，{hearer}信了。
    {who}悄悄对{hearer}一个人说{thing}在{place}里，{hearer}听信了。
    {who}把{hearer}拉到一边，说{thing}在{place}里，{hearer}相信了这话。
    {hearer}私下听{who}说{thing}在{place}里，便相信了。
    {hearer}收到{who}私下递来的纸条，相信了上面写的：{thing}在{place}里。
    和{who}单独谈过之后，{hearer}确信{thing}在{place}里。
  remember: |
    {who}(上回查看时，|最后一次看的时候，|记得){thing}在{place}里。
    {who}(上次看到|最近一次见到){thing}是在{place}里。
    {who}上一回留意到{thing}，是在{place}里。
    {who}最后见到{thing}时，它在{place}里。
    在{who}的印象中，{thing}放在{place}里。
  really: |
    {thing}现在在{place}里，但没人告诉他们。
    (今天谁也没去看，它其实在|他们之后没听到任何消息，它现在在|此后谁都没有新消息，它如今放在){place}里。
    今天它在{place}里，不过没人去看过。
    它此刻就在{place}里，谁也没去确认。
    眼下它在{place}里，只是没人通知他们。
  small_talk: |
    {who}(和|跟){hearer}(只聊了天气|光聊了音乐|说了会儿话，谈的全是体育)。
    {who}只给{hearer}讲了个笑话。
    {who}给{hearer}打了电话，但没提{thing}。
    {hearer}(只听到|只看到){who}(打了声招呼|挥了挥手)。
    {hearer}遇见了{who}，{who}一句也没说起{thing}。
  idle: |
    (后来，|现在|过了一会儿，|之后，|当天晚上，|此时){who}(要用|想拿|需要用|需要|想用一下|想去取){thing}。
    {who}很快就要用到{thing}。
    这会儿{who}用得着{thing}了。
    {who}(是六月出生的|有两个表弟|穿着绿衣服|在云南住过|留着卷发|个子挺高|有三双球鞋)。
    {place}(已经用了十年|是打折时买的|上有一道小划痕|是从国外带回来的|上贴着一张贴纸|原先属于一位水手)。
    有位亲戚很喜欢那个{place}。
    (远处有只鸟在叫|一架飞机从高空飞过|远方传来钟声|树叶渐渐红了)。
    (眼下正是初春|这天是星期二|镇上下个月有庙会|这一年快过完了)。

question:
  where: |
    {who}(觉得|认为|估计|心里认为){chain}{thing}(在哪儿|在哪里|现在在什么地方|放在哪里|在哪个地方)？
    (在|按|依){who}(看来|的想法|的判断)，{chain}{thing}在(哪里|哪儿|什么地方)？
    {who}要打赌猜{chain}{thing}在哪里。{who}会选哪里？
    猜中{chain}{thing}在哪里就有奖。{who}会猜哪里？
    说对{chain}{thing}在哪里就能得分。{who}会说哪里？
    为了赢得游戏，{who}得指出{chain}{thing}在哪儿。{who}会指哪儿？
    {who}(会先去哪里找|会先翻哪个地方|会直奔哪个地方|首先会在哪里寻找|第一个会找哪儿)？
    {who}(会去哪里拿|会先到哪里查看){thing}？
  knows: |
    他们中谁知道{who}把{thing}放哪儿了？
    谁已经得知{who}放{thing}的地方？
    除了{who}，谁知道{thing}在哪里？
    除{who}之外，谁清楚{thing}在什么地方？
    除{who}以外，还有谁了解{thing}的位置？
    {who}很忙。派谁去拿{thing}最合适？
    {who}不在时，有客人想要{thing}。问谁才有用？
    {who}睡着了，而你必须找到{thing}。你该找谁？
    你要用{thing}，又联系不上{who}。你该问谁？
  does_not_know: |
    (他们中谁还不晓得|谁不知道|谁不清楚){thing}在(哪里|什么地方)？
    谁不知道{who}把{thing}放哪儿了？
    哪个人说不出{thing}的位置？
    大家都要用{thing}。{who}需要给谁留言说明位置？
    每个人都得能找到{thing}。{who}该通知谁？
  thought_to_know: |
    据{who}所知，谁看到了{thing}放在哪里？
    {who}认为还有谁知道{thing}在哪里？
    {who}觉得谁看见了{thing}被收起来？
    在{who}心里，还有谁了解{thing}的位置？
    {who}忘了{thing}在哪里。{who}会去问谁？
    {who}想不起位置了，想找人提醒。{who}会找谁？
    {who}想让这个位置保密。{who}会叮嘱谁别说出去？
    {who}想派人取{thing}，又不想再说位置。{who}会派谁？
  thought_not_to_know: |
    {who}想让大家都知道{thing}在哪里。{who}还得告诉谁？
    谁找不到{thing}，{who}就给谁发消息。{who}会发给谁？
  knows_unsuspected: |
    谁看到了{thing}放在哪里，{who}却以为这人没看到？
    谁知道{thing}在哪里，而{who}并没有察觉？
    谁背着{who}得知了{thing}在什么地方？
    谁了解{thing}的位置，而{who}想不到这一点？
    你想找个人拿出{thing}，让{who}大吃一惊。你该选谁？
    你需要一个能找到{thing}、又不会被{who}怀疑的帮手。你该找谁？
    你想派人一下子找出{thing}，让{who}觉得不可思议。你该派谁？
    变魔术需要一个能出乎{who}意料取来{thing}的人。你会挑谁？
