grey=video/x-raw,width=160,height=120,format=GRAY16
for picture in plate=gradient dark=black flat=white; do
  gst-launch-1.0 -q videotestsrc num-buffers=1 "pattern=${picture#*=}" ! "${grey}_LE" ! avenc_tiff ! filesink "location=${picture%=*}.tif"
done
gst-launch-1.0 -q videotestsrc num-buffers=70 pattern=ball ! "${grey}_BE" ! pngenc ! multifilesink location=frame-%03d.png
head -c $((1920 * 1080 * 2)) /dev/zero | tr '\0' '\1' >chart.raw

arv-fake-gv-camera-0.8 -i 127.0.0.1 &
until [[ $(ss -Huln 'sport = 3956') ]]; do kill -0 $! && sleep 0.1 || exit; done
