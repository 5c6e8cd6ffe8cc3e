"""Interprets the names of mail folders: how a mail program shows them, and which hold junk or sent mail."""

import base64
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from pkb.formats.mail.maildir import MAILDIR_PARTS
from pkb.formats.names import fold_name

_GMAIL_JUNK_NAMES = """
    trash, papierkorb, corbeille, papelera, cestino, lixeira, prullenbak, papperskorgen, papirkurv, roskakori, kosz,
    koš, kôš, coș de gunoi, coş de gunoi, çöp kutusu, smetnjak, paperera, prügikast, šiukšliadėžė, miskaste,
    tong sampah, basurahan, корзина, кошик, кошче, κάδος απορριμμάτων, אשפה, المهملات, مهـملات, ट्रैश करें, ถังขยะ,
    thùng rác, ゴミ箱, 휴지통, 已删除邮件, 垃圾桶,
    spam, pourriel, skräppost, søppelpost, roskaposti, спам, ανεπιθύμητα, الرسائل غير المرغوب فيها, स्पैम, สแปม,
    จดหมายขยะ, thư rác, 迷惑メール, 스팸함, 垃圾邮件, 垃圾郵件"""
_OTHER_JUNK_NAMES = """
    deleted items, deleted messages, gelöscht, gelöschte elemente, gelöschte objekte, éléments supprimés,
    elementos eliminados, elementos borrados, elements suprimits, posta eliminata, elementi eliminati, itens excluídos,
    itens eliminados, itens apagados, papeleira, verwijderde items, prullenmand, papperskorg, borttaget,
    borttagna objekt, papirkorg, slettet, slettet post, slettede elementer, slettede beskeder, poistetut,
    kustutatud üksused, dzēstie vienumi, šiukšlinė, elementy usunięte, usunięte wiadomości, odstraněná pošta,
    odstraněné položky, vymazané správy, obrisane stavke, törölt elemek, articole șterse, silinmiş öğeler, zakarrontzia,
    удаленные, удалённые, видалені, смітник, выдаленыя, сметніца, изтрити, διαγραμμένα, פריטים שנמחקו,
    العناصر المحذوفة, موارد حذف شده, รายการที่ลบ, mục đã xóa, 削除済みアイテム, ごみ箱, 지운 편지함, 已删除, 废件箱,
    回收站, 已刪除項目, 刪除的郵件,
    junk, junk mail, junk email, junk e-mail, junk-e-mail, bulk mail, spamverdacht, unerwünscht, indésirables,
    courrier indésirable, pourriels, correo no deseado, no deseado, correo basura, correu brossa, correo lixo,
    posta indesiderata, indesiderata, lixo eletrônico, lixo eletrónico, lixo electrónico, ongewenste e-mail, ongewenst,
    uønsket post, uønsket mail, uønsket e-mail, uønsket e-post, ruslpóstur, rämpspost, mēstules, brukalas,
    wiadomości-śmieci, niechciane, nevyžádaná pošta, nevyžiadaná pošta, neželena pošta, neželjena pošta, levélszemét,
    mesaje nedorite, gereksiz e-posta, önemsiz e-posta, İstenmeyen, нежелательная почта, небажана пошта, нежелана поща,
    непожељна пошта, ανεπιθύμητη αλληλογραφία, דואר זבל, هرزنامه, อีเมลขยะ, 정크 메일, 스팸 편지함, 스팸메일함, 垃圾箱,
    垃圾信件, 垃圾電郵"""
# People give these to folders of their own too: most are the plain word for waste, Bin is a name and Kuka a firm.
_AMBIGUOUS_JUNK_NAMES = """
    bin, bulk, deleted, kuka, lixo, rusl, otpad, smeće, smeti, gunoi, çöp, sampah, отпад, смеће, корпа"""

_SENT_NAMES = """
    sent, sent mail, sent-mail, sentmail, sent items, sentitems, sent messages, gesendet, gesendete elemente,
    gesendete objekte, gesendete nachrichten, envoyés, éléments envoyés, messages envoyés, enviados, enviadas,
    elementos enviados, itens enviados, e-mails enviados, correio enviado, inviata, inviati, posta inviata,
    elementi inviati, verzonden, verzonden items, verzonden berichten, skickat, skickade, sendt, sendt post,
    sendte elementer, sendt e-post, sendte mails, lähetetyt, lähetetyt viestit, wysłane, elementy wysłane, odeslané,
    odeslaná pošta, odoslané, elküldött elemek, elküldött levelek, trimise, gönderilmiş öğeler, gönderilmiş postalar,
    отправленные, надіслані, απεσταλμένα, פריטים שנשלחו, דואר יוצא, العناصر المرسلة, البريد المرسل, 送信済み,
    送信済みアイテム, 送信済みメール, 보낸편지함, 보낸 편지함, 已发送, 已发送邮件, 已发邮件, 寄件備份"""


def _names(listed: str) -> frozenset[str]:
    return frozenset(fold_name(name.strip()) for name in listed.split(","))


GMAIL_JUNK = _names(_GMAIL_JUNK_NAMES) | {"bin"}
"""Gmail's Trash and Spam labels, case-folded. Any other label is the user's own."""
_JUNK = _names(_GMAIL_JUNK_NAMES) | _names(_OTHER_JUNK_NAMES)
_JUNK_AT_THE_TOP = _names(_AMBIGUOUS_JUNK_NAMES)
_SENT = _names(_SENT_NAMES)
_ACCOUNT = re.compile(
    r"""
                                    # The source's own folder has no name.
    | \[?(gmail|google\ mail)\]?
    | mail(dir)?
    | (imap|pop3?|mail)\..+         # Thunderbird names an account after its server.
    | [0-9a-f-]{36}                 # Apple Mail gives it a UUID.
    """,
    re.VERBOSE | re.IGNORECASE,
)
"""The name of a folder that holds the topmost mailboxes of an account."""
_MAILBOX_SUFFIXES = (".sbd", ".mbox", ".mbx")
_UTF_7 = re.compile(r"&([A-Za-z0-9+,]*)-")
_APPLE_STORE = re.compile(r"(?<=\.mbox)/[0-9A-F-]{36}/Data(?:/\d)*/Messages$")
"""Apple Mail keeps the messages of `Inbox.mbox` in a folder such as `Inbox.mbox/<UUID>/Data/1/2/Messages`."""
_TO_APPLE_STORE = re.compile(r"\.mbox/[0-9A-F-]{36}(?:/Data(?:/\d)*(?:/Messages)?)?$")


def is_junk(path: str) -> bool:
    """Whether mail at `path`, which is a file or a folder, lies in a Trash or a Junk folder."""
    folder, _, name = path.rpartition("/")
    return _is_junk_folder(folder) or _is_junk_name(name, is_maildir=False, parent=folder.rpartition("/")[2])


def is_sent(path: str, labels: Iterable[str]) -> bool:
    """Whether mail at `path`, which is a message or a mailbox, lies in a Sent folder or has that label."""
    folder, _, name = path.rpartition("/")
    return _is_sent_folder(folder) or _is_sent_folder(name) or not _SENT.isdisjoint(map(fold_name, labels))


@lru_cache(maxsize=256)
def _is_sent_folder(folder: str) -> bool:
    return any(fold_name(level.rpartition(".")[2]) in _SENT for level in displayed_folder(folder).split("/"))


def displayed_folder(folder: str) -> str:
    """Returns a folder as a mail program shows it: `Mail/.Archive.Entw&APw-rfe/cur` is `Mail/Archive/Entwürfe`."""
    return "/".join(level for name, is_maildir in _mailbox_names(folder) for level in _levels(name, is_maildir))


def is_apple_store(folder: str) -> bool:
    """Whether the folder is one of the levels between a mailbox of Apple Mail and its messages."""
    return _TO_APPLE_STORE.search(folder) is not None


@lru_cache(maxsize=256)
def _is_junk_folder(folder: str) -> bool:
    parent = ""
    for name, is_maildir in _mailbox_names(folder):
        if _is_junk_name(name, is_maildir=is_maildir, parent=parent):
            return True
        parent = name
    return False


def _is_junk_name(name: str, *, is_maildir: bool, parent: str) -> bool:
    is_mailbox = is_maildir or name.endswith(_MAILBOX_SUFFIXES)
    for level in _levels(name, is_maildir):
        prefix, _, word = level.rpartition(".")  # INBOX.Trash
        if fold_name(word) in _JUNK or _is_junk_at_the_top(word, prefix or parent, is_mailbox):
            return True
        parent = level
    return False


def _is_junk_at_the_top(word: str, parent: str, is_mailbox: bool) -> bool:
    """Whether an ambiguous name such as `Bin` means junk, which it does only at the top of an account.

    In lower case it must also be a mailbox, since `bin` is usually a folder of programs.
    """
    if fold_name(word) not in _JUNK_AT_THE_TOP or not _ACCOUNT.fullmatch(_without_suffix(parent)):
        return False
    return word.istitle() or (is_mailbox and word.islower())


def _mailbox_names(folder: str) -> list[tuple[str, bool]]:
    """Splits a folder into names, each with whether it is a Maildir. `cur` and Apple's inner levels are dropped."""
    *above, last = _APPLE_STORE.sub("", folder).split("/")
    if last not in MAILDIR_PARTS:
        return [(name, False) for name in (*above, last)]
    return [(name, depth == len(above)) for depth, name in enumerate(above, 1)]


def _levels(name: str, is_maildir: bool) -> list[str]:
    """Decodes one name into the levels that it stands for. Maildir++ writes `Archive/2023` as `.Archive.2023`."""
    name = _without_suffix(name)
    levels = name.removeprefix(".").split(".") if is_maildir else [name]
    return [_UTF_7.sub(_from_utf_7, level) for level in levels]


def _without_suffix(name: str) -> str:
    return name.rpartition(".")[0] if name.endswith(_MAILBOX_SUFFIXES) else name


def _from_utf_7(run: re.Match[str]) -> str:
    """Decodes a run of IMAP's modified UTF-7 (RFC 3501), which the names of Maildirs use too."""
    with suppress(ValueError):
        return base64.b64decode(run[1].replace(",", "/") + "==").decode("utf-16-be") or "&"
    return run[0]
