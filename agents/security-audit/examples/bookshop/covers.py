import hashlib
import subprocess


def thumbnail(upload):
    subprocess.run(f"convert {upload} -resize 200 thumb.png", shell=True, check=True)


def cache_name(picture):
    return hashlib.md5(picture).hexdigest()
