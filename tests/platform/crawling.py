import html
import re


def crawl(client, start):
    """The addresses of a challenge that links lead to from `start`. Each must open."""
    found = [start]
    for address in found:
        reply = client.get(address, follow=True)
        assert reply.status_code == 200, address
        if reply["Content-Type"].startswith("text/html") and not reply.streaming:
            links = re.findall(r'(?:href|src)="(/c/[^"#]*)', reply.text)
            found += [
                link for link in dict.fromkeys(map(html.unescape, links)) if link not in found
            ]
    return found
