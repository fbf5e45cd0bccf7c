"""Word lists for questions about code. They are strings, since a command pays for all that it loads."""

# Words of the question itself, which say nothing about the code that is wanted.
FILLER = frozenset(
    """a about actually after again all also am an and any anything are around as at be because been before being
    between both but by can code codebase could did do does doesn doing don done each else etc every exactly figure find
    for from further gets had happen happened happens has have here how if implementation implemented in into is isn it
    its just know let like live lives ll locate located logic look looking many may me might more most much must my need
    needs no not now of off ok okay on once one only or other our out over own part piece place please project re
    really related repo responsible same see several shall she should show so some something somewhere still stuff such
    tell than thanks that the their them then there these they thing things this those through to too under until up us
    use used uses using ve very via want was way we were what when where whether which while who whose why will with
    within without work works would yes you your defined handled""".split()  # noqa: SIM905
)
CHINESE_FILLER = """优化这个任务 优化提示词 帮我看看 相关逻辑 对应地方 搜索代码 定位实现 找文件 在哪里 在哪儿 为什么
    是不是 哪一个 一下 一个 这个 那个 这里 那里 这块 那块 这段 那段 这些 那些 哪里 哪儿 哪个 哪些 在哪 什么 怎么
    如何 帮我 看看 我们 代码 逻辑 实现 相关 地方 位置 定义 负责 处理 进行 可以 需要 刚才 之前 东西 部分 时候 函数 的
    了 吗 呢 吧"""
CHINESE_WEAK = "是在和与或把被请找我你它有里这那就都也时"  # filler by themselves, but also parts of words

# What code calls a thing, where that is not the stem of the word.
SPELLINGS = """application:app argument:arg asynchronous:async attribute:attr authenticate:auth authentication:auth
    authorization:auth built:build button:btn caught:catch certificate:cert children:child chosen:choose command:cmd
    configuration:config configure:config connection:conn context:ctx database:db delete:remove dependency:dep
    dependencies:dep destination:dest directory:dir directories:dir document:doc documentation:doc duplicate:dup
    environment:env expiration:expir expiry:expir found:find held:hold hidden:hide image:img initialization:init
    initialize:init kept:keep length:len library:lib login:signin maximum:max memory:mem message:msg minimum:min
    number:num package:pkg parameter:param password:passwd permission:perm reference:ref remove:delete
    repository:repo sent:send setting:config shown:show specification:spec statistic:stats synchronize:sync
    temporary:temp thrown:throw transaction:tx utility:util variable:var written:write"""

# Most code is in English, whatever the language of the question.
CHINESE = """登录:login 登出:logout 注册:register 认证:auth 鉴权:auth 授权:authorization 权限:permission 用户:user
    账号:account 账户:account 密码:password 令牌:token 密钥:key 会话:session 角色:role 加密:encrypt 解密:decrypt
    签名:sign 证书:certificate 哈希:hash 配置:config 设置:setting 选项:option 参数:parameter 环境:environment
    变量:variable 默认:default 请求:request 响应:response 路由:route 接口:api 中间件:middleware 代理:proxy
    重定向:redirect 重试:retry 超时:timeout 退避:backoff 限流:throttle 速率:rate 限制:limit 延迟:delay
    连接:connection 客户端:client 服务器:server 服务端:server 服务:service 下载:download 上传:upload 发送:send
    接收:receive 消息:message 邮件:mail 通知:notification 事件:event 信号:signal 订阅:subscribe 发布:publish
    队列:queue 任务:task 调度:schedule 定时:schedule 线程:thread 进程:process 并发:concurrency 异步:async 同步:sync
    锁:lock 池:pool 缓存:cache 过期:expire 刷新:refresh 数据库:database 查询:query 索引:index 事务:transaction
    迁移:migration 模型:model 字段:field 存储:storage 保存:save 加载:load 读取:read 写入:write 删除:delete
    创建:create 更新:update 添加:add 导入:import 导出:export 备份:backup 恢复:restore 文件:file 目录:directory
    路径:path 解析:parse 序列化:serialize 编码:encode 解码:decode 压缩:compress 解压:decompress 格式:format
    转换:convert 校验:validate 验证:validate 检查:check 过滤:filter 排序:sort 搜索:search 分页:pagination 合并:merge
    去重:duplicate 重复:duplicate 计算:compute 生成:generate 错误:error 异常:exception 失败:fail 警告:warning
    日志:log 调试:debug 测试:test 监控:monitor 统计:statistics 指标:metric 心跳:heartbeat 内存:memory 启动:start
    停止:stop 关闭:close 取消:cancel 初始化:init 命令行:cli 命令:command 插件:plugin 扩展:extension 钩子:hook
    回调:callback 组件:component 页面:page 视图:view 模板:template 渲染:render 样式:style 主题:theme 按钮:button
    表单:form 菜单:menu 弹窗:modal 列表:list 表格:table 图片:image 缩略图:thumbnail 状态:state 订单:order
    支付:payment 退款:refund 价格:price 购物车:cart 商品:product 库存:inventory 发票:invoice 供应商:provider
    提供商:provider 时间:time 日期:date 时区:timezone 语言:language 翻译:translate 版本:version 构建:build
    部署:deploy 依赖:dependency 结果:result 优先级:priority"""


def pairs(listed: str) -> dict[str, str]:
    return {word: meaning for word, _, meaning in (pair.partition(":") for pair in listed.split())}
