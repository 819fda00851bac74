FROM python:{{ python }}-slim
# Install everything here: there is no network when the model runs.
RUN pip install --no-cache-dir numpy pillow
COPY bundle/ entrypoint.py /app/
# The model does not run as root.
RUN chmod -R a+rX /app
ENTRYPOINT ["python", "/app/entrypoint.py"]
