"""How mail servers and responders word things. Patterns are matched against text with single spaces."""

import re


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


ANSWER_OR_FORWARD = _any_of(r"^\W*(re|aw|sv|vs|antw|odp|res|r|fwd?|wg|tr|rv|enc|i|回复|转发|転送) ?[:\uff1a]")

DAEMON = _any_of(r"mail(er)?[-_. ]?daemon", r"mail delivery (sub)?system", r"<>$")
SYSTEM_SENDER = _any_of(
    r"post[-_. ]?master|no[-_.]?reply|do[-_.]?not[-_.]?reply|bounce|daemon|microsoftexchange|smtp|mailer",
    r"(mail|system)[-_. ]?(admin|delivery|server|service|gateway|system)|anti-?(virus|spam)",
)
MAIL_PROGRAM = _any_of(r"thunderbird|apple mail|i(phone|pad) mail|outlook|roundcube|mutt|evolution|k-9")

FAILURE_SUBJECT = _any_of(
    r"undeliver|non[- ]?deliver|not (be )?delivered|returned (e-?)?mail|return(ed|ing) (message )?to sender",
    r"delivery (status|fail|error|problem|report|notification|has failed|delay|warning)",
    r"fail(ure|ed) (notice|delivery|mail)|(mail|message) (system error|error|fail|rejected|delayed)",
    r"delayed mail|could not (send|deliver)|unable to deliver|error sending|error during delivery",
    r"(user|recipient) unknown|unknown (user|recipient)|(mail|message) (was )?(blocked|bounced|refused)",
    r"unzustellbar|nicht zustellbar|non remis|non recapitabile|no se puede entregar|onbestelbaar",
    r"não (é possível entregar|entregue)|olevererbart|niedostarcz|не (может быть )?доставлен|недоставлен",
    r"配信(不能|でき|エラー)|送信エラー|メールエラー|退信|无法(投递|送达)|전송 실패",
)
FAILURE_NOTICE = _any_of(
    r"(not|n't|unable to|not able to|n't able to|failed to) (be |been )?(deliver|sen[dt])",
    r"undeliver|delivery .{0,60}(fail|delayed)|(permanent|fatal) (fatal )?(error|failure)",
    r"error .{0,40}deliver|did not reach|(message|mail) .{0,30}(rejected|refused|blocked|bounced)",
    r"\b[45]\d\d[ -]#?[45]\.\d\.\d|transcript of session|failed (recipient|address)|no such user",
    r"nicht zugestellt|pas pu être (remis|distribué)|no se (ha podido|pudo) entregar|не (было )?доставлен",
    r"(送信|配信|配送)(でき|出来|に失敗)",
)
RETURNED_MESSAGE = re.compile(
    r"^[^\w\n]{0,80}(original (message|mail)|(this|below this line) is a copy|the header of the original|"
    r"(unsent |returned )?(message|mail) (text |headers? )?(follow|below)|(returned|forwarded) \w+ ?--|"
    r"(received|return-path|dkim-signature):)",
    re.IGNORECASE | re.MULTILINE,
)
DELAYED = _any_of(
    r"warning (message )?only|only a (temporary|warning)|will (be retried|retry|(keep|continue) (to )?try)",
    r"not yet been delivered|has been delayed|(do not|don't) (need|have) to resend",
)

MAILBOX_EXISTS = _any_of(
    r"quota|(mailbox|folder|disk|inbox) (is )?full|(insufficient|out of) (system |disk )?(storage|space)",
    r"(account|mailbox|user) .{0,40}(disabled|suspended|inactive|frozen|locked)",
    r"procmail|command (died|time limit)",  # the mailbox's own delivery program ran
)
# A refusal of the sender or of the message says nothing about the address, whatever else it says.
OTHER_FAULT = _any_of(
    r"too (large|big|many)|\bspam\b|virus|(black|block) ?list|\b(rbl|dnsbl|spf|dkim|dmarc|ptr)\b|reputation",
    r"sender('s)? (address |domain |verify )?(rejected|failed|unknown|invalid)|domain of sender|client host",
    r"(invalid|unknown|bad) (sender|from)|(after|reply to) (mail from|helo|ehlo)|helo command",
    r"relay(ing)? (access )?(denied|not)|gr[ea]y ?list|reverse (dns|hostname)",
    r"(not|n't|no) (have )?permi(ssion|tted)|not (authori[sz]ed|allowed)|keine berechtigung|権限",
)
AFTER_THE_TEXT = _any_of(r"(after|reply to) (the )?(end of )?data|command:? data\b|>>> data <<<|\[body\]")
# Cisco's gateways put this before any refusal that they relay.
SAYS_NOTHING = _any_of(r"5\.1\.0 - unknown address error", r"https?://\S+")
_WHO = r"(user|recipient|mailbox|address|account|alias|addressee)"
DEAD_ADDRESS = _any_of(
    rf"(unknown|invalid|no such|non-?existent|bad|illegal|not a valid|no valid) (\w+[ -]){{0,2}}{_WHO}",
    rf"{_WHO}s? (\S+ ){{0,6}}(unknown|not (be )?found|n't be found|not known|not listed|not exist|invalid)",
    r"(does ?n.t|does not) exist|(couldn't|wasn't) (be )?found|recipnotfound|recipientnotfound",
    r"no mailbox|mailbox unavailable|(doesn't|does not) have an? \S+ account|unroute?able (address|domain)",
    r"(host|domain)( name)? (\S+ ){0,3}(unknown|not found)|(unknown|no such|invalid) (host|domain)|nxdomain",
    r"(n't|not|unable to) find (any )?(host|domain|a mail)|null mx|no mx|(not|n't) accept (e-?)?mail\b",
    r"no longer (on|at|with|valid|in use|exists)|has moved|(name|address) is not recogni[sz]ed",
    r"5\.1\.0 (\S+ )?address rejected|5\.4\.1 (\S+ )?recipient address rejected|\b(521|556) ",
    rf"no {_WHO} (by|with|of) (that|this) name|{_WHO} (\S+ )?(was |has been )?(deleted|removed|closed)",
    r"unbekannt|existiert nicht|inconnu|n'existe pas|desconocido|no existe|не существует|не найден",
    r"存在し(ない|ません)|見つかりません|宛先不明|不存在",
)

AUTO_REPLY_SUBJECT = _any_of(
    r"^\W*(auto(matic|mated)?[-_ ]?(reply|response|answer)|out of (the )?office auto ?reply|"
    r"automatische antwort|abwesenheitsnotiz|réponse automatique|respuesta automática|resposta automática|"
    r"risposta automatica|automatisch antwoord|automatiskt? svar|autosvar|automaattinen vastaus|"
    r"odpowiedź automatyczna|автоматический ответ|автоответ|自動応答|自動返信|自动回复|자동 회신)"
    r" ?([:\uff1a\])]|$)"
)
AWAY = _any_of(
    r"(?<!was )(?<!been )(out of (the )?office|away (from|until)|on (vacation|holiday|(\w+ )?leave))|^auto:",
    r"auto(matic|mated)?[- ]?(reply|response)|abwesen|nicht im büro|absent|fuera de la oficina|不在",
)
