# Two channels at 12 kHz, in which a ring at 3.1 kHz swells 162 and 60 times a second.
python3 - <<'END'
import math, struct, wave

with wave.open("bearing.wav", "wb") as file:
    file.setparams((2, 2, 12000, 0, "NONE", ""))
    for i in range(24000):
        swells = (1 + math.cos(2 * math.pi * rate * i / 12000) for rate in (162, 60))
        file.writeframesraw(struct.pack("<2h", *(round(9000 * swell * math.sin(2 * math.pi * 3100 * i / 12000)) for swell in swells)))
END
