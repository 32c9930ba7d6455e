# The entries of en.yaml, in the same form. They are written afresh in Chinese and are no translation.
joins: {space: "", comma: 、, conjunction: 和}

common:
  # Fragments
  thinks: $a认为
  place: $x里
  is_in: $thing在$x里
  parcel_holds: 里面装的是$x
  won: $x赢了
  undecided: 比赛还没结束
  # The truth kept with an item, which is never part of its story or question
  state_belief: $a认为$chain$thing在$x里。
  state_knows: $b知道$thing在哪里。
  state_ignorant: $b不知道$thing在哪里。
  state_known_to_know: $a认为$b知道$thing在哪里。
  state_secretly_knows: $b知道$thing在哪里，而$a没有察觉。
  state_want: $a最想要的是$x。
  state_expects: $a以为自己会拿到$x。
  state_holds: $a认为$place里是$x。
  state_wish: $a认为$b想要$x。
  state_feeling: $a认为$clause，心里觉得$feeling。
  state_rule: $b知道$x不可以打开。
  state_deceit: $b说的和心里想的不一样。
  state_implicature: $a觉得这个提议很好。 / $a没法接受这个提议。 / $a对这个提议拿不准。
  state_irony: $a知道事情做得很好。 / $a知道事情做得很糟。 / $a误以为事情做好了。
  state_white_lie: $a喜欢这$work，说的是实话。 / $a不喜欢这$work，但心疼$b。 / $a不喜欢这$work，但有求于$b。
  state_hint: $a觉得最好有人$request。
  goal_find: $a想找到$thing。
  goal_keep: $a想把$thing收在$x里。
  goal_eat: $a想吃$x。
  goal_win: $a希望$x赢。
  goal_blame: $a想让$x道歉。 / $a想向$x道谢。 / $a想向$x道歉。
  goal_send: $a想送出$x。
  goal_disobey: $b不顾规定，想打开$x。
  goal_mislead: $b想误导$a。
  goal_implicature: $a想答应。 / $a想拒绝。 / $a想等等。
  goal_irony: $a想肯定$b的成果。 / $a想挖苦$b的失误。 / $a想凭信任夸夸$b。
  goal_white_lie: $a想对$b说真心话。 / $a想让$b好受一些。 / $a想从$b那里得利。
  goal_hint: $a想让$b$request。

by_split:
  # People and things
  names:
    train: 小明 | 小红 | 小刚 | 小丽 | 小军 | 小芳 | 小杰 | 小燕 | 小林 | 小雪 | 小东 | 小兰 | 小亮 | 小梅 | 小峰 |
      小玲 | 张伟 | 王静 | 李强 | 刘洋 | 陈晨 | 杨帆 | 赵磊 | 黄娟 | 周涛 | 吴敏 | 徐斌 | 孙悦 | 马超 | 朱琳
    validation: 阿豪 | 阿珍 | 阿辉 | 阿秀 | 阿凯 | 阿琴 | 何勇 | 郭婷 | 罗浩 | 梁爽 | 宋佳 | 唐宁
    test: 子轩 | 雨桐 | 浩然 | 欣怡 | 志远 | 思琪 | 俊杰 | 晓彤 | 文博 | 佳慧 | 建国 | 美华
  rooms:
    train: 厨房 | 办公室 | 教室 | 车库 | 客厅 | 卧室 | 商店 | 画室
    validation: 阁楼 | 阅览室 | 仓库
    test: 地下室 | 车间 | 休息室
  things:
    train: 钥匙 | 皮球 | 硬币 | 戒指 | 课本 | 钢笔 | 手机 | 车票 | 勺子 | 信封 | 袜子 | 卡片 | 玩具 | 梳子
    validation: 邮票 | 哨子 | 丝带 | 奖牌 | 照片
    test: 手表 | 手套 | 弹珠 | 徽章 | 蜡笔
  places:
    train: 盒子 | 布袋 | 抽屉 | 橱柜 | 陶罐 | 木箱 | 课桌 | 背包 | 铁桶 | 衣柜
    validation: 储物柜 | 木桶 | 手提包 | 竹筒 | 纸箱
    test: 行李箱 | 木匣 | 保险柜 | 麻袋 | 坛子
  parcels:
    train: 盒子 | 布袋 | 铁罐 | 木箱
    validation: 纸箱 | 竹筒
    test: 木匣 | 麻袋
  treats:
    train: 蛋糕 | 葡萄 | 花生 | 奶酪 | 糖果 | 面包 | 苹果 | 饼干 | 爆米花 | 橘子 | 薯片 | 月饼
    validation: 雪梨 | 红枣 | 麻花 | 核桃 | 年糕
    test: 樱桃 | 巧克力 | 荔枝 | 蛋挞 | 瓜子
  belongings:
    train: 自行车 | 风筝 | 篱笆 | 椅子 | 帐篷 | 小船
    validation: 雪橇 | 长凳
    test: 木门 | 吉他
  games:
    train: 象棋 | 网球 | 围棋 | 乒乓球
    validation: 飞镖 | 台球
    test: 羽毛球 | 跳棋
  works:  # each with its measure word
    train: 首诗 | 幅画 | 首歌 | 篇故事 | 条围巾 | 张海报 | 顶帽子 | 个花瓶
    validation: 幅素描 | 条项链 | 篇散文
    test: 座雕像 | 件毛衣 | 部短片

  # Coming and going
  gather:
    train: $people都在$room里。 | $people在$room里碰面。 | $people坐在$room里。 | $people一起待在$room里。 |
      $people走进了$room。
    validation: $people站在$room里。 | $people在$room里会合。
    test: $people聚在$room里。 | $people正在$room里聊天。
  leave:
    train: $a离开了。 | $a出去了。 | $a离开了房间。 | $a回家了。 | $a走了。 | $a出门散步去了。 | $a出去办事了。 |
      这时$a被人叫走了。
    validation: $a出去吃午饭了。 | $a走出了这栋楼。
    test: $a赶公交车去了。 | $a有事先走了。
  stay:
    train: $a留了下来。 | $a留在房间里。 | $a还在原地。 | $a没有离开。 | $a就在那里等着。 | $a坐着没动。
    validation: $a仍然待在屋里。 | $a哪儿也没去。
    test: $a没有走。 | $a一直在场。
  come_back:
    train: $a回来了。 | $a回到了房间。 | $a又走了进来。 | 这时$a又进了屋。
    validation: $a再次进了门。 | $a重新出现在屋里。
    test: $a折回了屋里。 | $a不久又回到屋内。
  leave_alone:
    train: 除了$a，大家都离开了。 | 除$a以外，其他人都回家了。 | 其他人都出去了，只剩下$a。 | 只有$a留下，别人都走了。
    validation: 除了$a，大家都去吃午饭了。 | 大家纷纷出门，只有$a没走。
    test: 别人都散了，屋里只剩$a。 | $a独自留下，其余的人都离开了。
  spy:
    train: $a出去了，却一直在窗外偷看，没人发现。 | $a离开后，悄悄躲在外面继续看着。 |
      $a走到门外偷看屋里，谁也没察觉。 | $a假装回家，其实在用隐藏的摄像头看着。
    validation: $a走出门，却偷偷从锁孔往里看。 | $a装作走了，其实躲在暗处看着，没人知道。
    test: $a出门后一直从门缝偷看，没被发觉。 | $a到了屋外，暗中盯着屋里，没人注意到。
  stop_spying:
    train: $a不再看了，转身走开。 | $a停止偷看，回家去了。 | $a不看了，真的离开了。
    validation: $a懒得再看，走掉了。 | $a没再往下看，去了别处。
    test: $a看够了，就走远了。 | $a扭头离去，之后的事都没看到。
  convince:
    train: $a私下告诉$b，$clause，$b相信了。 | $a只对$b说$clause，$b信了。 | $b私下听$a说$clause，便相信了。 |
      $a单独打电话给$b，说$clause，$b没有怀疑。 | $a发私信告诉$b，$clause，$b深信不疑。
    validation: $a悄悄对$b一个人说$clause，$b听信了。 | $b收到$a私下递来的纸条，相信了上面写的：$clause。
    test: $a把$b拉到一边，说$clause，$b相信了这话。 | 和$a单独谈过之后，$b确信$clause。

  # Belief
  put:
    train: $a把$thing放进$x。 | $a把$thing放在$x里。 | $a把$thing丢进了$x。 | $a将$thing收进$x。 | $thing被$a放进了$x。
    validation: $a把$thing存放在$x里。 | $a将$thing搁进$x。
    test: $a把$thing装进$x。 | $a将$thing塞进了$x。
  move:
    train: $a把$thing移到$x里。 | 然后$a把$thing改放进$x。 | $a把$thing挪到了$x里。 | $a取出$thing，放进$x。 |
      $thing被$a移到了$x里。
    validation: $a把$thing转移到$x里。 | 接着，$a将$thing改存在$x里。
    test: $a把$thing换到了$x里。 | 随后，$a拿出$thing，装进$x。
  last_saw:
    train: $a上次看到$thing是在$x里。 | $a最后一次看的时候，$thing在$x里。 | $a记得$thing在$x里。 |
      $a上回查看时，$thing在$x里。
    validation: $a最近一次见到$thing是在$x里。 | 在$a的印象中，$thing放在$x里。
    test: $a最后见到$thing时，它在$x里。 | $a上一回留意到$thing，是在$x里。
  really:
    train: $thing现在在$x里，但没人告诉他们。 | 今天谁也没去看，它其实在$x里。 | 他们之后没听到任何消息，它现在在$x里。
    validation: 此后谁都没有新消息，它如今放在$x里。 | 今天它在$x里，不过没人去看过。
    test: 眼下它在$x里，只是没人通知他们。 | 它此刻就在$x里，谁也没去确认。
  need:
    train: 后来，$a要用$thing。 | 现在$a想拿$thing。 | $a很快就要用到$thing。 | 过了一会儿，$a需要$thing。
    validation: 之后，$a想用一下$thing。 | 这会儿$a用得着$thing了。
    test: 当天晚上，$a需要用$thing。 | 此时$a想去取$thing。
  ask_belief:
    train: $a认为$chain$thing在哪里？ | $a觉得$chain$thing在哪儿？ | $a认为$chain$thing现在在什么地方？ |
      在$a看来，$chain$thing在哪里？
    validation: $a估计$chain$thing放在哪里？ | 按$a的想法，$chain$thing在什么地方？
    test: $a心里认为$chain$thing在哪个地方？ | 依$a的判断，$chain$thing在哪儿？
  decide_look:
    train: $a会先去哪里找？ | $a会去哪里拿$thing？ | $a会先翻哪个地方？
    validation: $a首先会在哪里寻找？ | $a会直奔哪个地方？
    test: $a第一个会找哪儿？ | $a会先到哪里查看$thing？
  decide_bet:
    train: $a要打赌猜$chain$thing在哪里。$a会选哪里？ | 猜中$chain$thing在哪里就有奖。$a会猜哪里？
    validation: 说对$chain$thing在哪里就能得分。$a会说哪里？
    test: 为了赢得游戏，$a得指出$chain$thing在哪儿。$a会指哪儿？

  # Knowledge
  put_alone:
    train: $a独自一人时把$thing放进$x。 | $a把$thing藏进$x，没人看见。 | 趁周围没人，$a把$thing放在$x里。 |
      $a偷偷把$thing丢进了$x。
    validation: $a背着所有人把$thing存放在$x里。 | 四下无人，$a将$thing搁进$x。
    test: 身边没有别人时，$a把$thing装进$x。 | $a暗中将$thing塞进了$x。
  chat:
    train: $a和$b只聊了天气。 | $a只给$b讲了个笑话。 | $b只听到$a打了声招呼。 | $a给$b打了电话，但没提$thing。
    validation: $a跟$b光聊了音乐。 | $b只看到$a挥了挥手。
    test: $a和$b说了会儿话，谈的全是体育。 | $b遇见了$a，$a一句也没说起$thing。
  ask_knows:
    train: 除了$a，谁知道$thing在哪里？ | 他们中谁知道$a把$thing放哪儿了？ | 谁已经得知$a放$thing的地方？
    validation: 除$a之外，谁清楚$thing在什么地方？
    test: 除$a以外，还有谁了解$thing的位置？
  decide_knows:
    train: 你要用$thing，又联系不上$a。你该问谁？ | $a很忙。派谁去拿$thing最合适？
    validation: $a不在时，有客人想要$thing。问谁才有用？
    test: $a睡着了，而你必须找到$thing。你该找谁？
  ask_ignorant:
    train: 谁不知道$thing在哪里？ | 谁不知道$a把$thing放哪儿了？ | 他们中谁还不晓得$thing在哪里？
    validation: 谁不清楚$thing在什么地方？
    test: 哪个人说不出$thing的位置？
  decide_ignorant:
    train: $a想让大家都知道$thing在哪里。$a还得告诉谁？ | 大家都要用$thing。$a需要给谁留言说明位置？
    validation: 谁找不到$thing，$a就给谁发消息。$a会发给谁？
    test: 每个人都得能找到$thing。$a该通知谁？
  ask_known_to_know:
    train: $a认为还有谁知道$thing在哪里？ | 据$a所知，谁看到了$thing放在哪里？
    validation: $a觉得谁看见了$thing被收起来？
    test: 在$a心里，还有谁了解$thing的位置？
  decide_known_to_know:
    train: $a想让这个位置保密。$a会叮嘱谁别说出去？ | $a忘了$thing在哪里。$a会去问谁？
    validation: $a想不起位置了，想找人提醒。$a会找谁？
    test: $a想派人取$thing，又不想再说位置。$a会派谁？
  ask_secretly_knows:
    train: 谁知道$thing在哪里，而$a并没有察觉？ | 谁看到了$thing放在哪里，$a却以为这人没看到？
    validation: 谁背着$a得知了$thing在什么地方？
    test: 谁了解$thing的位置，而$a想不到这一点？
  decide_secretly_knows:
    train: 你想找个人拿出$thing，让$a大吃一惊。你该选谁？ | 你需要一个能找到$thing、又不会被$a怀疑的帮手。你该找谁？
    validation: 变魔术需要一个能出乎$a意料取来$thing的人。你会挑谁？
    test: 你想派人一下子找出$thing，让$a觉得不可思议。你该派谁？

  # Desire
  snack:
    train: $a和$b去买零食。 | $a和$b停下来吃点东西。 | $a和$b来到小吃摊。
    validation: $a和$b进了一家点心铺。 | $a和$b在找吃的。
    test: $a和$b在集市上找吃的。 | $a和$b趁休息去吃东西。
  taste:  # a wish / its lack / somebody else's wish
    train: $a正馋$x。 / $a吃腻了$x。 / $b正馋$x。 |
      $a很爱吃$x。 / $a不爱吃$x。 / $b很爱吃$x。 |
      $a一直惦记着$x。 / $a以前喜欢$x，现在不喜欢了。 / $b一直惦记着$x。 |
      $a盼着能有$x。 / $a可不想碰$x。 / $b盼着能有$x。 |
      $a特别喜欢$x。 / $a从来不喜欢$x。 / $b特别喜欢$x。
    validation: $a对$x念念不忘。 / $a已经吃够了$x。 / $b对$x念念不忘。 |
      $a对$x情有独钟。 / $a对$x毫无兴趣。 / $b对$x情有独钟。
    test: $a一想到$x就流口水。 / $a一想到$x就反胃。 / $b一想到$x就流口水。 |
      $a今天就想来点$x。 / $a今天对$x没胃口。 / $b今天就想来点$x。
  choice:  # a wish that is not met / taken without a wish / got for somebody else
    train: $a要买$x，可是卖完了。 / $a只是出于礼貌才接过$x。 / $a买了$x，只是帮$b带的。 |
      $a到处找$x，却没找到。 / $a皱着眉头收下了$x。 / $a拿着$b要的$x。 |
      $a发现$x没了，很失落。 / $a叹着气，将就着拿了$x。 / $a顺手替$b买了$x。 |
      $a想买$x，可钱不够。 / 店员错把$x递给了$a。 / 因为$b想吃，$a点了$x。
    validation: $a排队买$x，可惜来晚了。 / $a没滋没味地吃着免费的$x。 / $a照$b的吩咐取来$x。 |
      $a再三讨要$x，却没要到。 / $a被硬塞了一份$x。 / $a为$b要的$x付了钱。
    test: $a找了半天$x，一无所获。 / $a勉强吃了点$x。 / $a只为让$b高兴才买了$x。 |
      $a本想买$x，只是太贵了。 / $a不情愿地拿了$x。 / $a挑了$x送给$b。
  stock:
    train: $a把$x放进$place。 | $a把$x留在$place里。 | $a将$x收进$place。
    validation: $a把$x存放在$place里。 | $a将$x搁进$place。
    test: $a把$x装进$place。 | $a将$x塞进了$place。
  swap:
    train: 趁$a不在，$b把$x和$y对调了。 | $b瞒着$a，调换了$x和$y的位置。 | $a走后，$b偷偷把$x和$y换了位置。
    validation: $b背着$a，把$x和$y互换了。 | $a一走开，$b就让$x和$y换了地方。
    test: $b在$a看不见时把$x和$y调了包。 | $a外出期间，$b交换了$x和$y的位置。
  fetch:
    train: 后来$a饿了，径直走向$place。 | $a想吃零食，快步走向$place。 | 之后$a伸手去开$place，想拿点吃的。
    validation: 到了点心时间，$a跑向$place。 | $a肚子饿了，直奔$place。
    test: 当天晚上，$a兴冲冲地去$place那儿拿吃的。 | $a嘴馋了，直接朝$place走去。
  ask_want:
    train: $a想吃什么？ | $a最想要哪种食物？ | $a自己最想吃的是什么？
    validation: $a希望吃到哪样零食？ | $a一心想吃的是什么？
    test: $a心里想吃哪一样？ | $a更愿意吃什么？
  decide_want:
    train: 三样里可以免费任选一样。$a会选什么？ | 你想让$a高兴。你该带什么？
    validation: 朋友请客，让$a随便挑。$a会挑什么？
    test: 你可以送$a一样吃的。送什么最好？
  wish:
    train: $a说：“我想吃$x。” | $a开口要$x。 | $a说：“我想来点$x。” | $a说自己想要$x。
    validation: $a喊道：“我好想吃$x。” | $a提出要吃$x。
    test: $a宣布：“我要吃$x。” | $a念叨着想吃$x。
  wish_again:
    train: $a说：“不，我还是想吃$x。” | 然后$a改口要$x。 | $a说：“我改主意了，要$x。” | $a想了想说：“换成$x吧。”
    validation: $a喊道：“其实我更想吃$x。” | 接着，$a提出改吃$x。
    test: $a宣布：“算了，改成$x。” | 随后，$a又说不要那个了，要$x。
  ask_wish:
    train: $a认为$b想吃什么？ | $a觉得$b想要什么？ | 据$a所知，$b想吃什么？
    validation: $a估计$b想要哪一样？
    test: 在$a心里，$b想吃的是什么？
  decide_wish:
    train: $a去买东西，想让$b高兴。$a会买什么？ | $a想请$b吃东西。$a会带什么来？
    validation: $a要给$b点一份零食。$a会点什么？
    test: $a决定满足$b的心愿。$a会准备什么？

  # Emotion
  unknown:
    train: $a起初并不知道，$clause。 | $a还没听说$clause。 | 其实$clause，但$a没看到。 | $a还不知道$clause。
    validation: $clause，$a对此并不知情。 | 到这时为止，$a还不清楚$clause。
    test: 实际情况是$clause，只是$a尚未得知。 | $a还没发现$clause。
  liking:  # loved / hated / neither
    train: $a很爱吃$x。 / $a很讨厌$x。 / $a对$x不喜欢也不讨厌。 |
      $a非常喜欢$x。 / $a受不了$x。 / $a对$x没什么看法。 |
      $a最爱$x。 / $a最烦$x。 / $a觉得$x可有可无。
    validation: $a对$x情有独钟。 / $a十分厌恶$x。 / $a对$x没有好恶。 |
      $a对$x很着迷。 / $a对$x很反感。 / $a对$x说不上好坏。
    test: $a酷爱$x。 / $a极其嫌弃$x。 / $a对$x无所谓。 |
      $a对$x百吃不厌。 / $a闻到$x就难受。 / $a对$x没什么感觉。
  parcel:
    train: $a收到一个没打开的礼盒。 | 有人给$a送来一份包好的礼物。 | $a有一份还没拆的礼物。
    validation: $a收到一个封着的包裹。 | 桌上有一份给$a的礼物，还没拆封。
    test: $a捧着一份没拆开的礼物。 | 一个密封的礼包寄到了$a手里。
  ask_gift:
    train: 打开之前，$a是什么心情？ | $a现在对这份礼物有什么感受？
    validation: 拆开以前，$a的情绪如何？
    test: 礼物还没拆时，$a心里感觉怎样？
  feelings_gift:
    train: 高兴 / 失望 / 无所谓 | 开心 / 不快 / 平静 | 兴奋 / 扫兴 / 平淡
    validation: 欣喜 / 沮丧 / 不好不坏
    test: 满心欢喜 / 大失所望 / 毫无波澜
  actions_gift:
    train: 露出笑容 / 皱起眉头 / 耸耸肩膀 | 欢呼 / 抱怨 / 淡然处之
    validation: 咧嘴一笑 / 拉下脸来 / 没什么反应
    test: 拍手叫好 / 唉声叹气 / 不当回事
  hope:
    train: $x和$y比赛$game，$a很想让$x赢。 | $y和$x比$game，$a盼着$x获胜。 | $y和$x比赛$game，$a押了$x赢。 |
      $a特别希望$y在$game比赛中输给$x。
    validation: $a渴望$x在$game比赛中战胜$y。 | $y在$game比赛中迎战$x，$a支持$x。
    test: $x和$y较量$game，$a是$x的忠实支持者。 | $a一心想看到$y在$game比赛中被$x打败。
  ask_contest:
    train: $a现在是什么心情？ | $a对这场比赛有什么感受？
    validation: $a此刻的情绪如何？
    test: 这时$a心里感觉怎样？
  feelings_contest:
    train: 高兴 / 难过 / 紧张 | 开心 / 失望 / 忐忑 | 快乐 / 伤心 / 焦急
    validation: 欣喜 / 沮丧 / 不安
    test: 喜出望外 / 闷闷不乐 / 七上八下
  actions_contest:
    train: 庆祝一番 / 生闷气 / 继续等待 | 欢呼 / 掉眼泪 / 等消息
    validation: 开庆功会 / 为失利叹息 / 接着盼望
    test: 手舞足蹈 / 接受失败 / 静候结果
  neighbours:
    train: $a和$x是邻居。 | $a住在$x隔壁。 | $x和$a住在同一条街上。
    validation: $a和$x共用一个院子。 | $x住在$a家对面。
    test: $a家紧挨着$x家。 | $x刚搬到$a家旁边。
  deed:  # harm / a favour / a wrong done to the neighbour
    train: $x故意弄坏了$a的$thing / $x免费修好了$a的$thing / $a的狗咬坏了$x的$thing |
      $x为了取乐砸了$a的$thing / $x好心擦干净了$a的$thing / $a的孩子弄坏了$x的$thing |
      $x一脚踢烂了$a的$thing / $x从火里救出了$a的$thing / $a的失误毁了$x的$thing
    validation: $x恶意损坏了$a的$thing / $x帮忙补好了$a的$thing / $a养的羊撞坏了$x的$thing |
      $x存心划花了$a的$thing / $x从洪水里捞回了$a的$thing / $a家漏水泡坏了$x的$thing
    test: $x蓄意毁掉了$a的$thing / $x花半天修好了$a的$thing / $a的猫抓坏了$x的$thing |
      $x恶作剧拆了$a的$thing / $x自己出钱修了$a的$thing / $a的疏忽害$x的$thing报废了
  ask_blame:
    train: $a对$x是什么感受？ | $a现在对$x怀着什么心情？
    validation: $a对$x抱有怎样的情绪？
    test: 想到$x，$a心里感觉怎样？
  feelings_blame:
    train: 生气 / 感激 / 内疚 | 恼火 / 感谢 / 抱歉
    validation: 气愤 / 感恩 / 惭愧
    test: 愤怒 / 感动 / 过意不去
  actions_blame:
    train: 去理论 / 去道谢 / 去道歉 | 责备$x / 感谢$x / 赔偿$x
    validation: 提出抗议 / 表达谢意 / 赔礼认错
    test: 要求赔钱 / 登门致谢 / 主动赔钱
  decide_next:
    train: $a现在最可能做什么？ | $a接下来多半会怎么做？
    validation: $a大概会有什么举动？
    test: $a最有可能做哪件事？

  # Intention
  fill:
    train: $a往$place里装满了$x。 | $a把$x放进空的$place。 | $a在$place里装上$x。
    validation: $a往$place里塞满了$x。 | $a将$x搁进空着的$place。
    test: $a用$place装好了$x。 | $a把$x倒进空空的$place。
  refill:
    train: $a把它倒空，改放$x。 | $a把里面的东西换成了$x。 | 然后$a取出里面的东西，换上$x。
    validation: $a把东西全拿出来，放入$x。 | 接着，$a将里面的东西替换为$x。
    test: $a把它清空，改放了$x。 | 随后，$a把里头的东西改成$x。
  send:
    train: 后来，$a没往里看，就把封好的$place寄了出去。 | 第二天，$a把$place原封不动地寄走了。 |
      之后$a没打开$place，直接送给了朋友。
    validation: 过后，$a没有检查就邮寄了$place。 | 当晚，$a把一直没打开的$place发了出去。
    test: 次日早上，$a看也没看就把$place送了出去。 | $a后来把封着的$place寄给了姑妈。
  ask_send:
    train: $a本来想送的是什么？ | $a打算送出什么？ | $a想要送出去的是什么？
    validation: $a的本意是送什么？
    test: $a心里要送的礼物是什么？
  decide_send:
    train: $a要给$place贴标签。$a会写什么？ | $a附了一张写明礼物的卡片。上面会写什么？
    validation: $a要在单子上填写物品。$a会填什么？
    test: $a打电话告诉对方$place里有什么。$a会怎么说？
  forbid:
    train: $a说：“不要打开$x。” | 然后$a说，$x必须一直关着。 | $a当场立了个新规矩：谁也不许打开$x。
    validation: $a宣布禁止打开$x。 | $a警告说：“别去开$x。”
    test: $a声明：“谁都不准看$x里面。” | $a开口要求大家别动$x。
  all_open:
    train: 后来，另外三个人都打开了$x。 | 第二天，除了$a，每个人都打开了$x。 | 当晚，其他人先后都打开了$x。
    validation: 之后，其余三人各自开了一次$x。 | 到了傍晚，除$a外的人都开过$x了。
    test: 次日早上，那三个人都打开$x看了看。 | 这一周里，$a以外的每个人都打开过$x。
  ask_purpose:
    train: 谁是故意违背$a的意思？ | 谁是存心不听$a的话？ | 谁是明知故犯？
    validation: 谁有意违反了$a的要求？
    test: 谁是成心不理会$a的话？
  decide_purpose:
    train: $a不怪无心之过。$a该批评谁？ | $a只责怪明知不该还去做的人。$a会责怪谁？
    validation: $a想做到公平。$a该说谁的不是？
    test: $a觉得不知者不怪。$a该让谁道歉？
  ask_around:
    train: $a问$thing在哪里，它现在在$x里。 | $thing现在在$x里，$a向大家问它在哪儿。 | $a到处打听$thing，它今天在$x里。
    validation: $a想请人说说$thing在哪里，它如今放在$x里。 | $thing最后到了$x里，$a问起它的下落。
    test: 眼下$thing在$x里。$a问去哪儿能找到它。 | $a请大家帮忙找$thing，它此刻就在$x里。
  claim:
    train: $a上次看到它在$x里，回答说在$y里。 | $a记得它在$x里，说的是“在$y里”。 |
      $a说在$y里，而$a最后一次见到它是在$x里。 | $a认为它在$x里，嘴上说在$y里。
    validation: $a印象中它在$x里，答道“在$y里”。 | $a答的是$y，心里相信它在$x里。
    test: $a最后留意到它是在$x里，给的答案是$y。 | $a确信它在$x里，伸手指了指$y。
  ask_deceit:
    train: 谁存心误导$a？ | 谁想骗$a？ | 谁是故意说谎？
    validation: 谁有意欺骗$a？
    test: 谁成心要糊弄$a？
  decide_deceit:
    train: $a得知了这一切，而且不怪无心之过。$a该批评谁？ | $a弄清了经过，只想和诚实的人来往。$a该疏远谁？
    validation: $a听说了全部经过，又很看重诚实。$a该质问谁？
    test: $a查明了这一切，只介意不诚实的行为。$a该让谁道歉？

  # Non-literal speech
  offers:  # the offer / taking it / turning it down / leaving it open
    train: 要喝点汤吗？ / 我正饿得慌呢。 / 我刚吃了一大碗面。 / 那得看是什么汤。 |
      来参加我的聚会吗？ / 这种事哪能少了我。 / 那天我得通宵加班。 / 我得先看看日程。 |
      一起去跑步吗？ / 我这就去换鞋。 / 我今天把脚崴了。 / 过一个小时再问我吧。 |
      来杯咖啡吗？ / 我正需要提提神。 / 我一喝咖啡就心慌。 / 让我想一想。 |
      去看电影吗？ / 我去拿外套。 / 我累得眼睛都睁不开了。 / 那要看放什么片子。 |
      要我开车送你回家吗？ / 你真是我的救星。 / 我的车就停在门口。 / 我先查查还有没有公交。 |
      去游泳吗？ / 看咱俩谁先到泳池。 / 我从小就怕水。 / 看看天气再说吧。 |
      加入我们队吗？ / 在哪儿签名？ / 我已经在别的队了。 / 我得回去琢磨一晚上。 |
      想养只小猫吗？ / 我做梦都想有一只。 / 我对猫毛过敏。 / 我得先问问家里人。 |
      打牌吗？ / 你先发牌。 / 我还得赶火车呢。 / 等会儿看心情吧。 |
      要我帮你提东西吗？ / 我的胳膊正酸呢。 / 这点东西轻得很。 / 我先掂掂有多重。 |
      我的旧沙发你要吗？ / 我什么时候来搬？ / 我家已经塞满了。 / 我得先量量房间。 |
      一起去露营吗？ / 我的包早就收拾好了。 / 我可受不了那份罪。 / 那得看还有谁去。 |
      跳支舞吗？ / 就等你这句话了。 / 我的脚疼得要命。 / 先听听下一首是什么曲子。 |
      再添点饭吗？ / 给，这是我的碗。 / 我的肚子快撑破了。 / 吃完这碗才知道。 |
      这本书要借去看吗？ / 我早就想读它了。 / 我家里有一本。 / 你先说说它讲什么。
    validation: 一起去钓鱼吗？ / 鱼饵我来带。 / 钓鱼能把我闷死。 / 我得看看排班表。 |
      要条毯子吗？ / 我都快冻僵了。 / 我已经在冒汗了。 / 看夜里冷不冷再说。 |
      点个比萨吗？ / 你说到我心坎里了。 / 我才放下筷子。 / 我还在纠结呢。 |
      多出来的这张票你要吗？ / 今天真是我的幸运日。 / 那周我人在国外。 / 我明天给你回话。 |
      和我们一起唱吗？ / 把话筒给我。 / 我嗓子哑了。 / 那得看唱哪首。
    test: 一起去海边吗？ / 我这就去拿毛巾。 / 我还得复习考试。 / 我得先听听天气预报。 |
      喝点茶吗？ / 我的杯子都摆好了。 / 再喝一口我就要吐了。 / 要看你有哪种茶。 |
      去滑冰吗？ / 那还等什么？ / 我腿上打着石膏呢。 / 容我考虑考虑。 |
      我的旧书桌你要吗？ / 我正到处找这样的呢。 / 我没地方放。 / 我得先看一眼才好说。 |
      留下来吃晚饭吗？ / 我正盼着你开口呢。 / 家里人等着我回去呢。 / 我先给家里打个电话问问。 |
      试试我的新游戏吗？ / 把骰子递给我。 / 我一玩游戏就头疼。 / 午饭后你再来问我。
  asks:
    train: $b问：“$words” | $b对$a说：“$words” | $b问$a：“$words”
    validation: $b转身问$a：“$words” | $b朝$a喊：“$words”
    test: $b向$a问道：“$words” | $b抬起头问$a：“$words”
  replies:
    train: $a说：“$words” | $a回答：“$words” | $a答道：“$words”
    validation: $a回应说：“$words” | $a应声道：“$words”
    test: $a告诉$b：“$words” | $a回了一句：“$words”
  ask_implicature:
    train: $a是什么意思？ | $a真正想说的是什么？ | $a的回答是什么意思？
    validation: $a的言下之意是什么？
    test: $a在暗示什么？
  readings_implicature:
    train: $a同意了 / $a拒绝了 / $a还在犹豫 | $a表示接受 / $a表示谢绝 / $a尚未决定 | $a答应了 / $a回绝了 / $a拿不定主意
    validation: $a赞成这个提议 / $a推掉这个提议 / $a暂时不作答复
    test: $a欣然应允 / $a婉言推辞 / $a还没想好
  responses_implicature:
    train: 照提议去做 / 打消这个念头 / 等候答复 | 当作说定了 / 就此作罢 / 晚些再确认
    validation: 着手去办 / 收回提议 / 多给些时间
    test: 按说的办 / 放弃这个打算 / 暂且保留提议
  decide_response:
    train: $b完全明白$a的心思。$b该怎么做？ | $b看懂了$a为什么这样说。$b接下来该怎么办？
    validation: $b准确领会了$a的想法。$b该如何应对？
    test: $b很清楚$a这话的缘由。$b怎样回应最合适？
  chores:  # the chore / a good result / a bad one
    train: $b洗了车。 / 车一尘不染 / 车上还全是泥 |
      $b煮了饭。 / 饭又香又软 / 饭全煳了 |
      $b刷了墙。 / 墙面又平又匀 / 墙面一道一道的 |
      $b修了水龙头。 / 水龙头好用了 / 水漏得更厉害了 |
      $b熨了衬衫。 / 衬衫像新的一样 / 衬衫烫出了一个洞 |
      $b算了账。 / 每一笔都对 / 每一笔都错 |
      $b装了书架。 / 书架又稳又平 / 书架已经塌了 |
      $b照看了花草。 / 花开得正旺 / 花全枯死了
    validation: $b洗了碗。 / 碗个个锃亮 / 碗碎了一半 |
      $b搭了帐篷。 / 帐篷稳稳当当 / 帐篷已经倒了 |
      $b打了一份报告。 / 报告挑不出毛病 / 报告错字连篇
    test: $b烤了面包。 / 面包松软金黄 / 面包硬得像石头 |
      $b擦了窗户。 / 玻璃闪闪发亮 / 玻璃比原来还脏 |
      $b修了钟。 / 钟走得分秒不差 / 钟开始倒着走
  blunt:
    train: $a从不为了客气说假话。 | $a说话一向很刻薄。 | $a从来不给人留情面。
    validation: $a是出了名的毒舌。 | $a对差劲的活儿从不客气。
    test: $a最爱取笑别人的失败。 | $a容不得别人把事办砸。
  inspects:  # sees good work / sees bad work / misses bad work
    train: $a看到$good。 / $a看到$bad。 / $a不知道$bad。 |
      $a检查后发现$good。 / $a检查后发现$bad。 / $a没有检查，其实$bad。 |
      $a注意到$good。 / $a注意到$bad。 / $a没注意到$bad。
    validation: $a看得出$good。 / $a看得出$bad。 / $a压根不晓得$bad。 |
      $a发觉$good。 / $a发觉$bad。 / $a还没发觉$bad。
    test: $a一眼就瞧见$good。 / $a一眼就瞧见$bad。 / $a并不知情，其实$bad。 |
      $a很清楚$good。 / $a很清楚$bad。 / $a并不清楚$bad。
  cheers:
    train: $a说：“$b，干得真好！” | $a说：“$b，做得不错！” | $a对$b说：“你真是个天才。” | $a说：“$b，你可真行。”
    validation: $a感叹：“$b，太出色了！” | $a大声说：“$b，真是大功告成啊！”
    test: $a评价道：“$b，你真是超常发挥。” | $a说道：“$b，这活儿干得真漂亮！”
  ask_irony:
    train: 该怎样理解$a的话？ | $a这句话其实是什么？
    validation: $a的话实际上算什么？
    test: $a说的是哪一种话？
  readings_irony:
    train: 应得的表扬 / 挖苦的反话 / 不知情的表扬 | 名副其实的夸奖 / 故意的嘲讽 / 出于误会的夸奖
    validation: 有根据的肯定 / 正话反说的埋怨 / 弄错情况的肯定
    test: 符合事实的称赞 / 明褒实贬的讽刺 / 不明真相的称赞
  responses_irony:
    train: 安心接受表扬 / 为被看见的问题道歉 / 把坏消息告诉$a | 感到自豪 / 回应$a的不满 / 说出隐藏的问题
    validation: 坦然领功 / 面对$a的奚落 / 主动交代实情
    test: 收下应得的赞许 / 平息$a的火气 / 指出$a漏看的问题
  shows:
    train: $b完成了一$work，问$a觉得怎么样。 | $b向$a展示自己新完成的一$work。 | $b拿出自己的一$work，请$a评价。
    validation: $b把自己的一$work交给$a点评。 | $b想听听$a怎么评价自己的这$work。
    test: $b刚创作出一$work，就拿来给$a欣赏。 | $b问$a喜不喜欢自己最新的这$work。
  opinion:  # likes it / dislikes it and is kind / dislikes it and wants something
    train: $a很喜欢，对$b也别无所求。 / $a很不喜欢，但看到$b快哭了。 / $a很不喜欢，但想找$b借钱。 |
      $a觉得确实很好。 / $a觉得很差，但$b是个腼腆的好朋友。 / $a觉得很差，但需要$b投自己一票。 |
      $a打心底里佩服。 / $a看不上，但知道$b很容易受伤。 / $a看不上，但今晚想用$b的车。 |
      $a认为很美。 / $a认为很糟，但$b这周已经够难过了。 / $a认为很糟，但谁能升职由$b说了算。
    validation: $a十分欣赏。 / $a觉得不怎么样，但$b看上去很脆弱。 / $a觉得不怎么样，但指望$b给份工作。 |
      $a非常中意。 / $a实在受不了，但怕惹$b伤心。 / $a实在受不了，但想要$b多余的那张票。
    test: $a喜欢得不得了。 / $a觉得很乏味，但批评会让$b崩溃。 / $a觉得很乏味，但正打算求$b办事。 |
      $a认为非常出色。 / $a认为很难看，但$b正病着，需要鼓励。 / $a认为很难看，但想让$b给自己打折。
  compliments:
    train: $a说：“这$work真棒！” | $a对$b说：“我太喜欢了。” | $a说：“真的很不错。”
    validation: $a感叹：“这$work太精彩了！” | $a回应说：“真美啊。”
    test: $a说道：“这$work真是佳作。” | $a评价道：“我觉得好极了。”
  ask_white_lie:
    train: $a为什么这样说？ | $a说这话的原因是什么？
    validation: $a这句话的用意是什么？
    test: $a说这话是为了什么？
  readings_white_lie:
    train: 为了真心称赞 / 为了照顾$b的感受 / 为了得到好处 | 想说出实话 / 出于善意的安慰 / 想讨好$b谋利
    validation: 表达由衷的认可 / 保护$b的自尊 / 换取某种回报
    test: 说出真实的赞赏 / 避免伤害$b / 从中捞到实惠
  responses_white_lie:
    train: 相信这番称赞 / 只当作一片好心 / 等着对方提要求 | 把这话当真 / 感谢善意的谎言 / 提防对方奉承
    validation: 采信这个评价 / 只领这份体贴 / 留心对方的私心
    test: 照字面理解 / 只当是安慰 / 小心被利用
  hints:  # how things are / the hint / what it asks for
    train: 窗户开着。 / 我有点冷。 / 关上窗户 |
      收音机开得很响。 / 我都听不见自己说话了。 / 调低收音机 |
      台灯没有开。 / 这么暗，字都看不清。 / 打开台灯 |
      盐罐在$b手边。 / 我的汤一点味道也没有。 / 递一下盐罐 |
      $b有一壶凉开水。 / 我嗓子都快冒烟了。 / 倒杯凉开水 |
      $b的包占着唯一的椅子。 / 我站得腿都酸了。 / 腾出椅子 |
      只有$b带了钢笔。 / 我总不能用手指签字吧。 / 借出钢笔 |
      垃圾桶里全是烂鱼。 / 什么东西这么臭。 / 倒掉垃圾 |
      $b带着三明治。 / 我今天没吃午饭。 / 分些三明治 |
      $b的汽车停在附近。 / 我错过末班公交了。 / 把汽车开来 |
      $b有练习题的答案。 / 第三题把我难住了。 / 透露答案 |
      小狗在挠门。 / 有个家伙该活动活动了。 / 带小狗散步
    validation: 电扇没有开。 / 这里热得像蒸笼。 / 启动电扇 |
      $b拿着毛巾。 / 我把果汁洒了一胳膊。 / 把毛巾扔过来 |
      $b带着充电器。 / 我的手机快关机了。 / 借出充电器 |
      梯子在$b旁边。 / 我够不着最上面那层。 / 搬来梯子 |
      $b拿着地图。 / 真不知道我们走到哪儿了。 / 查看地图
    test: $b带着雨伞。 / 我走回去准会淋透。 / 让出雨伞 |
      $b有创可贴。 / 我的手指流血了。 / 拿出创可贴 |
      窗帘敞开着。 / 太阳直晃我的眼睛。 / 拉上窗帘 |
      扫帚就在$b身边。 / 地上到处是碎屑。 / 用扫帚清理 |
      剪刀在$b那里。 / 这根绳子怎么也扯不断。 / 递来剪刀 |
      水壶里装着冷水。 / 真怀念下午那杯热茶。 / 用水壶烧水
  remarks:
    train: $a看着$b说：“$words” | $a对$b说：“$words” | $a叹了口气，对$b说：“$words”
    validation: $a瞥了$b一眼，嘀咕道：“$words” | $a跟$b提了一句：“$words”
    test: $a碰了碰$b，说道：“$words” | $a朝$b使了个眼色：“$words”
  ask_hint:
    train: $a想让$b做什么？ | $a在暗示$b做什么？ | $a其实是在请$b做什么？
    validation: $a盼着$b怎么做？
    test: $a希望$b做哪件事？
  decide_hint:
    train: $b想帮忙。$b该做什么？ | $b听懂了暗示。$b会做什么？
    validation: $b很乐意效劳。$b会怎么做？
    test: $b是个体贴的朋友。$b接下来会做什么？

  # Distractors
  filler:
    train: 这天是星期二。 | 远处有只鸟在叫。 | 镇上下个月有庙会。 | 眼下正是初春。
    validation: 一架飞机从高空飞过。 | 这一年快过完了。
    test: 远方传来钟声。 | 树叶渐渐红了。
  aside_place:
    train: $x已经用了十年。 | $x是打折时买的。 | 有位亲戚很喜欢那个$x。
    validation: $x上有一道小划痕。 | $x是从国外带回来的。
    test: $x原先属于一位水手。 | $x上贴着一张贴纸。
  aside_treat:
    train: 附近的海报上画着$x。 | 远处有个陌生人在吃$x。 | 去年有条新闻讲的是$x。
    validation: 路过的货车上印着$x。 | 杂志上有一篇介绍$x的文章。
    test: 有首老歌里唱到过$x。 | 邻镇有人在卖$x。
  aside_person:
    train: $x穿着绿衣服。 | $x是六月出生的。 | $x有两个表弟。
    validation: $x留着卷发。 | $x在云南住过。
    test: $x个子挺高。 | $x有三双球鞋。
